"""Clients for model servers: vLLM, SGLang, llama.cpp, Ollama and chat-only APIs."""

from search_o1.llm.server import ModelServer

__all__ = ["ModelServer"]
