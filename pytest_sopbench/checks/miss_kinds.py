"""The tags with which a structured check sorts a miss, and by which reports count them."""

KIND_TAG = "miss_kind"
TWIN_TAG = "plain_twin"
"""Names the case that asks the same in plain words."""

ROUTE = "route"
CALCULATION = "calculation"
OTHER = "other"
INVALID = "invalid"
