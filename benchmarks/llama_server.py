"""Runs weave, llm-cd and nlpscm against a real llama-server on loopback. It checks the plumbing, not the model.

    micromamba create -p llama -c conda-forge 'llama.cpp=*=cpu*'
    pip install '.[local,anthropic]' gguf
    python benchmarks/llama_server.py --server llama/bin/llama-server --work llama-run

SmolLM2 is converted to GGUF on first use. Each method then runs twice, and the cache must serve the second run whole.
Last come stated probabilities through Anthropic's SDK, whose protocol the server speaks too, and two real errors.
"""

import argparse
import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import gguf
from huggingface_hub import snapshot_download
from safetensors import safe_open

import causalweave

DATA = "example:asia"


def convert(model, path):
    """Write a SmolLM2 checkpoint in llama.cpp's format, with 8-bit matrices."""
    folder = Path(snapshot_download(model, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_text())
    unfinished = path.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, config, folder)
    add_weights(writer, config, folder)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(path)


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, config, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads((folder / "tokenizer_config.json").read_text())["chat_template"])


def add_weights(writer, config, folder):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    with safe_open(folder / "model.safetensors", "pt") as file:
        for name in file.keys():  # noqa: SIM118 (the file cannot be iterated)
            weights, kind = file.get_tensor(name).float().numpy(), gguf.GGMLQuantizationType.F32
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                # transformers rotates a head's first half against its second, and llama.cpp rotates neighbours.
                weights = weights.reshape(-1, 2, half, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            if weights.ndim == 2:
                kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)


@contextmanager
def serving(program, weights, log):
    """The server's address, once it has loaded the model. It wants the key in CAUSALWEAVE_API_KEY."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    os.environ["CAUSALWEAVE_API_KEY"] = os.environ["LLAMA_API_KEY"] = secrets.token_hex(16)
    flags = f"--host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size 1024 --seed 0".split()
    with log.open("w") as written, subprocess.Popen([program, "-m", weights, *flags], stderr=written) as server:
        try:
            wait_for(server, f"http://127.0.0.1:{port}/health", log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def wait_for(server, address, log):
    while server.poll() is None:
        with suppress(OSError), urlopen(address, timeout=10):
            return
        time.sleep(0.5)
    raise SystemExit(f"llama-server stopped before it was ready. See {log}.")


def run(method, options):
    if method == "nlpscm":
        with tempfile.TemporaryDirectory() as folder:
            return causalweave.Study(folder, method=method, confounder_budget=1, **options).update(DATA)
    extra = {"target": "dysp", "repeats": 2, "skip": "screening"} if method == "llm-cd" else {}
    return causalweave.discover(DATA, method=method, **options, **extra)


def on_three_columns(options):
    """So small a model seldom writes a readable list, so weave needs its whole default budget to get to the pairs."""
    ignored = {name: {"type": "ignore"} for name in ("asia", "tub", "either", "bronc", "dysp")}
    described = {"smoke": "smoking", "lung": "lung cancer", "xray": "an abnormal chest X-ray"}
    return options | {"budget": None, "variables": ignored | described}


def check(method, options):
    """Print the method's line, and say whether the model was heard and the rerun was free and the same."""
    first, again = run(method, options), run(method, options)
    expert, same = first.expert, again.edges == first.edges and again.expert.answers == first.expert.answers
    answered = sum(pair.answer is not None for pair in expert.answers)
    print(
        f"| {method} | {expert.way} | {expert.calls} | {expert.input_tokens:,} | {expert.output_tokens:,} "
        f"| {answered} of {len(expert.answers)} | {again.expert.calls} | {'yes' if same else 'NO'} |",
        flush=True,
    )
    return answered > 0 and same and again.expert.calls == 0


def check_messages_api(options):
    """So small a model may not manage JSON, so only the exchange and its counts of tokens are checked."""
    expert = run(
        "weave", on_three_columns(options) | {"model": "anthropic:m", "budget": 2, "probabilities": "auto"}
    ).expert
    print(f"Anthropic's SDK: {expert.calls} calls, {expert.input_tokens} tokens in, {expert.output_tokens} out.")
    return expert.calls == 2 and expert.input_tokens > 0 and expert.output_tokens > 0


def check_stop(options, expected):
    try:
        run("weave", options)
    except causalweave.ExpertError as error:
        print(error)
        return expected in str(error)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--server", default="llama-server", help="the llama-server program")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the GGUF file and the server's log")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--budget", type=int, default=8, help="for llm-cd and nlpscm")
    parser.add_argument("--probabilities", default="auto", choices=["auto", "logprobs", "stated"])
    given = parser.parse_args()
    weights = given.work / f"{given.model.rpartition('/')[2]}.gguf"
    given.work.mkdir(parents=True, exist_ok=True)
    if not weights.exists():
        convert(given.model, weights)
    print("| method | way | calls | tokens in | tokens out | pairs answered | calls on a rerun | same graph |")
    print("|---" * 8 + "|")
    with serving(given.server, weights, given.work / "server.log") as url, tempfile.TemporaryDirectory() as cache:
        options = {"model": f"llama-server:{weights.stem}", "base_url": url, "cache": cache, "concurrency": 1}
        options |= {"budget": given.budget, "probabilities": given.probabilities}
        passed = [check("weave", on_three_columns(options)), check("llm-cd", options), check("nlpscm", options)]
        passed.append(check_messages_api(options))
        passed.append(check_stop(options | {"context": "very " * 1100}, "has no room for the question"))
        os.environ["CAUSALWEAVE_API_KEY"] = "not-the-servers-key"
        passed.append(check_stop(options | {"context": "a question that is not cached"}, "denied access"))
    raise SystemExit(0 if all(passed) else f"Check {passed.index(False) + 1} of {len(passed)} failed.")


if __name__ == "__main__":
    main()
