"""The real SDKs' clients, pointed at a provider without touching the environment."""

from .server import KEY


def anthropic_client(provider, **options):
    import anthropic

    return anthropic.Anthropic(**{"base_url": provider.url, "api_key": KEY, "max_retries": 0} | options)


def openai_client(provider, **options):
    import openai

    return openai.OpenAI(**{"base_url": f"{provider.url}/v1", "api_key": KEY, "max_retries": 0} | options)


def bedrock_client(provider, **config):
    """A client that leaves checking to the server. ``config`` goes to botocore's ``Config``."""
    import boto3
    from botocore.config import Config

    defaults = {"parameter_validation": False, "retries": {"total_max_attempts": 1}, "proxies": {}}
    return boto3.Session(KEY, KEY, region_name="us-east-1").client(
        "bedrock-runtime", endpoint_url=provider.url, config=Config(**defaults | config)
    )


def vertex_client(provider, **options):
    """Claude on Vertex. With a token of its own, the SDK does not look for Google's credentials."""
    import anthropic

    place = {"base_url": f"{provider.url}/v1", "project_id": "loopback", "region": "us-east5"}
    return anthropic.AnthropicVertex(**place | {"access_token": KEY, "max_retries": 0} | options)


def gemini_client(provider, **options):
    from google import genai

    return genai.Client(**{"api_key": KEY, "http_options": {"base_url": provider.url}} | options)


def ollama_client(provider):
    import ollama

    return ollama.Client(provider.url)
