"""The carrier's booking, product and shipper records."""

from typing import Literal

from pytest_sopbench import Context, ToolError, tool

LIMITS_KG = {"road": (200, 600, 1200), "sea": (100, 400, 1000), "air": (25, 40, 120)}


def _require(ctx: Context, column: str, given: str) -> None:
    if given != ctx.data[column]:
        raise ToolError(f"Unknown {column}: {given}")


def _measured(cell: str) -> float | None:
    return float(cell) if cell else None


@tool
def get_shipment(ctx: Context, shipment_id: str) -> dict[str, object]:
    """Pull a booking: its product, packaging, shipper and weights."""
    _require(ctx, "shipment_id", shipment_id)
    return {
        **{name: ctx.data[name] for name in ("product_id", "packaging_id", "shipper_id")},
        "packages": int(ctx.data["packages"]),
        "kg_per_package": float(ctx.data["kg_per_package"]),
    }


@tool
def get_safety_sheet(ctx: Context, product_id: str) -> dict[str, object]:
    """Pull a product's safety sheet. A property that was not measured is null."""
    _require(ctx, "product_id", product_id)
    return {
        **{name: ctx.data[name] for name in ("status", "state", "family_id")},
        **{name: _measured(ctx.data[name]) for name in ("flash_point", "toxicity_index", "ph")},
    }


@tool
def get_product_family(ctx: Context, family_id: str) -> dict[str, object]:
    """Pull the sheet status and flash point, in °C, of the other products in a family."""
    _require(ctx, "family_id", family_id)
    members = (member.split(":") for member in ctx.data["family"].split())
    return {"members": [{"status": status, "flash_point": _measured(flash)} for status, flash in members]}


@tool
def get_route_limit(mode: Literal["road", "sea", "air"], grade: int) -> dict[str, object]:
    """Pull the most that one shipment of a hazard grade (1, 2 or 3) may weigh on a mode of transport."""
    if grade not in (1, 2, 3):
        raise ToolError(f"Unknown grade: {grade}")
    return {"limit_kg": LIMITS_KG[mode][grade - 1]}


@tool
def get_packaging(ctx: Context, packaging_id: str) -> dict[str, object]:
    """Pull a packaging's rating and whether it is lined."""
    _require(ctx, "packaging_id", packaging_id)
    return {"rating": ctx.data["rating"], "lined": ctx.data["lined"] == "yes"}


@tool
def get_shipper(ctx: Context, shipper_id: str) -> dict[str, object]:
    """Pull a shipper's number of incidents and the state of its training: valid or lapsed."""
    _require(ctx, "shipper_id", shipper_id)
    return {"incidents": int(ctx.data["incidents"]), "training": ctx.data["training"]}
