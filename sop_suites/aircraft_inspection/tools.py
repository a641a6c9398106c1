"""The maintenance system. Readings come in the unit of the gauge that took them."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool


def _record(ctx: Context, key: str, given: str, column: str) -> Any:
    if given != ctx.data[key]:
        raise ToolError(f"{given} is not a known {key.replace('_', ' ')}.")
    return ctx.data[column]


@tool
def get_aircraft_record(ctx: Context, tail: str) -> dict[str, Any]:
    """An aircraft's variant, airframe totals and installed serial numbers."""
    variant, hours, cycles = _record(ctx, "tail", tail, "airframe")
    serials = {name: ctx.data[name] for name in ("engine_serial", "actuator_serial")}
    return {"variant": variant, "total_hours": hours, "total_cycles": cycles, **serials}


@tool
def get_wheel_readings(ctx: Context, work_order: str) -> dict[str, Any]:
    """The main tyre pressures and the length of the shortest brake wear pin."""
    left, right, unit = _record(ctx, "work_order", work_order, "tyres")
    length, pin_unit = ctx.data["pin"]
    return {
        "tyre_pressure": {"left": left, "right": right, "unit": unit},
        "wear_pin": {"length": length, "unit": pin_unit},
    }


@tool
def get_oil_log(ctx: Context, engine_serial: str) -> dict[str, Any]:
    """An engine's recent oil uplifts, the hours that they cover, and what the chip detector showed."""
    hours, uplifts, chips = _record(ctx, "engine_serial", engine_serial, "oil")
    listed = [{"quantity": quantity, "unit": unit} for quantity, unit in uplifts]
    return {"hours_covered": hours, "uplifts": listed, "chip_detector": chips}


@tool
def get_component_record(ctx: Context, serial: str) -> dict[str, Any]:
    """When a life-limited part was installed, and how much life it had used by then."""
    hours, cycles = _record(ctx, "actuator_serial", serial, "actuator")
    return {
        "airframe_at_installation": {"hours": hours[0], "cycles": cycles[0]},
        "used_before_installation": {"hours": hours[1], "cycles": cycles[1]},
    }


@tool
def get_walk_round_report(ctx: Context, work_order: str) -> dict[str, Any]:
    """The dents that the walk-round found."""
    dents = _record(ctx, "work_order", work_order, "dents")
    return {"dents": [dict(zip(("zone", "depth", "unit", "cracked"), dent, strict=True)) for dent in dents]}


@tool
def get_deferred_defects(ctx: Context, tail: str) -> dict[str, Any]:
    """The deferred defect log of an aircraft, with open and closed entries."""
    fields = ("defect", "category", "raised_on", "state", "extended")
    return {"entries": [dict(zip(fields, entry, strict=True)) for entry in _record(ctx, "tail", tail, "log")]}
