"""Every way of reaching a model: dialects, providers, cassettes, interception and the gateway."""
