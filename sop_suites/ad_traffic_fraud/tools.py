"""The ad server and three measurement vendors. An empty cell is a measurement that was not taken."""

from pytest_sopbench import Context, ToolError, tool


def _counts(ctx: Context, placement_id: str, *names: str) -> dict[str, int | None]:
    _check(ctx, "placement_id", placement_id)
    if not any(ctx.data[name] for name in names):
        raise ToolError("The vendor has no data for this placement and week.")
    return {name: int(ctx.data[name]) if ctx.data[name] else None for name in names}


def _check(ctx: Context, column: str, given: str) -> None:
    if given != ctx.data[column]:
        raise ToolError(f"No such {column.removesuffix('_id')}: {given}")


@tool
def get_placement(ctx: Context, placement_id: str) -> dict[str, object]:
    """A placement's publisher, ad format and audience."""
    _check(ctx, "placement_id", placement_id)
    return {
        "publisher_id": ctx.data["publisher_id"],
        "format": ctx.data["format"],
        "corporate_audience": ctx.data["audience"] == "corporate",
    }


@tool
def get_traffic_counts(ctx: Context, placement_id: str) -> dict[str, int | None]:
    """The ad server's impressions, clicks and conversions for the alert's week."""
    return _counts(ctx, placement_id, "impressions", "clicks", "conversions")


@tool
def get_network_mix(ctx: Context, placement_id: str) -> dict[str, int | None]:
    """The network vendor's counts of data centre impressions and of unique devices."""
    return _counts(ctx, placement_id, "data_centre_impressions", "unique_devices")


@tool
def get_click_timing(ctx: Context, placement_id: str) -> dict[str, int | None]:
    """The timing vendor's count of clicks that came within one second of the ad loading."""
    return _counts(ctx, placement_id, "clicks_within_one_second")


@tool
def get_viewability(ctx: Context, placement_id: str) -> dict[str, int | None]:
    """How many impressions the viewability vendor measured, and how many of those were viewable."""
    return _counts(ctx, placement_id, "measured_impressions", "viewable_impressions")


@tool
def get_publisher(ctx: Context, publisher_id: str) -> dict[str, object]:
    """A publisher's contract, audit status and strikes."""
    _check(ctx, "publisher_id", publisher_id)
    strikes = [strike.split("=") for strike in ctx.data["strikes"].split()]
    return {
        "contract": ctx.data["contract"],
        "audited": ctx.data["audit"] == "passed",
        "strikes": [{"date": day, "status": status} for day, status in strikes],
    }
