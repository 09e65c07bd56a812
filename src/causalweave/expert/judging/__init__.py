"""An expert as LLM-CD uses one: it picks among a question's options, and each pick comes with its uncertainty."""
