"""The profiles are checked as data: nothing here opens a connection."""

from urllib.parse import urlsplit

import pytest

from causalweave import InputError
from causalweave.expert.chat.providers import OWN_KEY, PROVIDERS, locate


def test_a_providers_key_is_its_own_and_travels_over_https():
    keyed = {name: provider for name, provider in PROVIDERS.items() if provider.key_variable != OWN_KEY}
    assert keyed.pop("azure").key_variable == "AZURE_OPENAI_API_KEY"
    assert set(keyed) == {"openai", "anthropic", "gemini", "deepseek", "openrouter"}
    for name, provider in keyed.items():
        assert (provider.key_variable, urlsplit(provider.base_url).scheme) == (f"{name.upper()}_API_KEY", "https")


def test_openai_base_url_moves_openai_alone_and_yields_to_the_option(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.invalid/v1/")
    assert locate("openai", None).base_url == "https://gateway.invalid/v1"
    assert locate("openai", None).key_variable == "OPENAI_API_KEY"
    assert locate("deepseek", None) == PROVIDERS["deepseek"]
    assert locate("openai", "https://mine.invalid").base_url == "https://mine.invalid"


def test_azures_address_is_completed_from_its_own_variable(monkeypatch):
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        locate("azure", None)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://resource.invalid/")
    azure = locate("azure", None)
    assert (azure.base_url, azure.key_variable) == ("https://resource.invalid/openai/v1", "AZURE_OPENAI_API_KEY")


@pytest.mark.parametrize("name", ["ollama", "vllm", "llama-server"])
def test_a_known_servers_host_is_enough(name):
    assert locate(name, "http://host.invalid:9931").base_url == "http://host.invalid:9931/v1"


@pytest.mark.parametrize(
    "address",
    [None, "host.invalid:8000", "ftp://host.invalid", "http://", "http://a.invalid:port", "http://a\n.invalid"],
)
def test_a_server_needs_a_whole_address(address):
    with pytest.raises(InputError, match="--base-url"):
        locate("server", address)


@pytest.mark.parametrize(
    "address", ["http://a.invalid/v1/?api-version=1", "HTTP://A.invalid/v1", "http://a.invalid/v1?"]
)
def test_an_address_keeps_its_spelling_which_is_part_of_the_cache_key(address):
    assert locate("server", address).base_url == address


def test_only_loopback_hosts_are_on_this_machine():
    local = ["localhost:11434", "LOCALHOST.", "llm.localhost", "127.0.0.1", "127.8.0.1:80", "[::1]:80", "0.0.0.0:8000"]
    remote = ["localhost.invalid", "127.0.0.1.invalid", "localhost@a.invalid", "notlocalhost", "192.0.2.1"]
    assert [host for host in local + remote if locate("server", f"http://{host}/v1").on_this_machine] == local


def test_a_bad_address_in_the_environment_is_blamed_on_its_variable(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "gateway")
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        locate("openai", None)
