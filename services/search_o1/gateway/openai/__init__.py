"""Jobs as OpenAI's Responses and Chat Completions."""

from fastapi import FastAPI

from search_o1.gateway.openai import chat, models, responses
from search_o1.gateway.openai.errors import ErrorsForOpenAI


def install(app: FastAPI) -> None:
    app.add_middleware(ErrorsForOpenAI)
    for router in (responses.router, chat.router, models.router):
        app.include_router(router, prefix="/v1", tags=["openai"])
