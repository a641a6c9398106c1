"""The warehouse system. Nothing in it says what the photo shows."""

from pytest_sopbench import Context, ToolError, tool


def _known(ctx: Context, column: str, given: str) -> None:
    if given != ctx.data[column]:
        raise ToolError(f"Unknown {column}: {given}")


def _pairs(cell: str) -> list[list[str]]:
    return [pair.split("=") for pair in cell.split()]


@tool
def get_receipt(ctx: Context, receipt_id: str) -> dict[str, object]:
    """The gate's record of a delivery: its order, its trailer and the seal numbers."""
    _known(ctx, "receipt_id", receipt_id)
    return {name: ctx.data[name] for name in ("po_number", "trailer_id", "seal_on_bill", "seal_found")}


@tool
def get_purchase_order(ctx: Context, po_number: str) -> dict[str, object]:
    """An order's status, supplier, storage class, minimum life and units ordered by SKU."""
    _known(ctx, "po_number", po_number)
    return {
        "status": ctx.data["po_status"],
        "supplier_id": ctx.data["supplier_id"],
        "storage_class": ctx.data["storage_class"],
        "minimum_life_days": int(ctx.data["minimum_life_days"]),
        "units_ordered": {sku: int(units) for sku, units in _pairs(ctx.data["ordered"])},
    }


@tool
def get_reseal_records(ctx: Context, trailer_id: str) -> dict[str, object]:
    """The new seals that the carrier logged for a trailer on this trip."""
    _known(ctx, "trailer_id", trailer_id)
    return {"records": [{"new_seal": seal, "place": place} for seal, place in _pairs(ctx.data["reseals"])]}


@tool
def download_logger(ctx: Context, trailer_id: str) -> dict[str, object]:
    """The warm spells that a trailer's temperature logger recorded."""
    _known(ctx, "trailer_id", trailer_id)
    if not ctx.data["spells"]:
        raise ToolError("The logger cannot be read: its memory is corrupt.")
    spells = _pairs(ctx.data["spells"])
    return {"spells": [{"peak_celsius": float(peak), "minutes": int(minutes)} for peak, minutes in spells]}


@tool
def get_supplier(ctx: Context, supplier_id: str) -> dict[str, object]:
    """A supplier's current standing."""
    _known(ctx, "supplier_id", supplier_id)
    return {"supplier_id": supplier_id, "standing": ctx.data["standing"]}


@tool
def get_dock_count(ctx: Context, receipt_id: str) -> dict[str, object]:
    """The cartons unloaded for each lot, damaged ones included."""
    _known(ctx, "receipt_id", receipt_id)
    return {"cartons_by_lot": {lot: int(cartons) for lot, cartons in _pairs(ctx.data["counted"])}}
