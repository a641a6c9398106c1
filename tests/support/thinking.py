"""A script for a model that thinks before it calls a tool."""

from support.loopback import Reply


def thinks(thinking="Look it up.", arguments=None):
    def script(request):
        if request.results:
            return "done"
        return Reply(calls=[("get_order", arguments or {"order_id": "A1"})], thinking=thinking)

    return script
