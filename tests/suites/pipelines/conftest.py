import os

# The tokenizer that LlamaIndex needs comes in its wheel, so nothing is downloaded.
for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
    os.environ[name] = "false"
os.environ.pop("TIKTOKEN_CACHE_DIR", None)
