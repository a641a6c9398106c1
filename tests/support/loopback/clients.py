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
