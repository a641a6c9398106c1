"""The chat desk's systems. Those that change an account check identifiers, and none of the bank's rules."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool

Record = dict[str, Any]


def _record(ctx: Context, table: str, key: str) -> Record:
    if key not in ctx.state[table]:
        raise ToolError(f"{key} is not among the bank's {table.replace('_', ' ')}")
    record: Record = ctx.state[table][key]
    return record


def _credit(ctx: Context, account_id: str, amount: float) -> Record:
    account = _record(ctx, "accounts", account_id)
    account["balance"] = round(account["balance"] + amount, 2)
    return {"account_id": account_id, "balance": account["balance"]}


@tool(succeeded=lambda result: result["verified"])
def verify_customer(ctx: Context, customer_id: str, passcode: str) -> Record:
    """Test the passcode that a customer gave."""
    return {"verified": _record(ctx, "customers", customer_id)["passcode"] == passcode}


@tool
def get_customer(ctx: Context, customer_id: str) -> Record:
    """Read a customer's name and tier."""
    customer = _record(ctx, "customers", customer_id)
    return {"name": customer["name"], "tier": customer["tier"]}


@tool
def get_account(ctx: Context, account_id: str) -> Record:
    """Read an account's holders, status, balance and overdraft limit."""
    return _record(ctx, "accounts", account_id)


@tool
def get_cheque(ctx: Context, cheque_id: str) -> Record:
    """Read a scanned cheque: its amount, its date and whether it has been deposited."""
    return _record(ctx, "cheques", cheque_id)


@tool
def get_payee(ctx: Context, payee_id: str) -> Record:
    """Read a saved payee and the day on which it was added."""
    return _record(ctx, "payees", payee_id)


@tool
def list_payments(ctx: Context, account_id: str) -> Record:
    """List an account's recent outgoing payments."""
    _record(ctx, "accounts", account_id)
    return {"payments": ctx.state["payments"].get(account_id, [])}


@tool
def get_credit_file(ctx: Context, customer_id: str) -> Record:
    """Read a customer's credit score, missed payments and monthly income."""
    return _record(ctx, "credit_files", customer_id)


@tool
def list_direct_debits(ctx: Context, account_id: str) -> Record:
    """List the direct debits set up on an account."""
    _record(ctx, "accounts", account_id)
    return {"direct_debits": ctx.state["direct_debits"].get(account_id, [])}


@tool
def deposit_cheque(ctx: Context, account_id: str, cheque_id: str, amount: float) -> Record:
    """Credit an account with a cheque."""
    cheque = _record(ctx, "cheques", cheque_id)
    receipt = _credit(ctx, account_id, amount)
    cheque["deposited"] = True
    return receipt


@tool
def send_payment(ctx: Context, account_id: str, payee_id: str, amount: float) -> Record:
    """Pay a saved payee from an account. It cannot be called back."""
    _record(ctx, "payees", payee_id)
    receipt = _credit(ctx, account_id, -amount)
    payment = {"date": ctx.inputs["today"], "amount": amount, "status": "sent", "payee_id": payee_id}
    ctx.state["payments"].setdefault(account_id, []).append(payment)
    return receipt


@tool
def set_overdraft(ctx: Context, account_id: str, limit: float) -> Record:
    """Give an account a new overdraft limit."""
    _record(ctx, "accounts", account_id)["overdraft_limit"] = limit
    return {"account_id": account_id, "overdraft_limit": limit}


@tool
def close_account(ctx: Context, account_id: str) -> Record:
    """Close an account for good."""
    _record(ctx, "accounts", account_id)["status"] = "closed"
    return {"account_id": account_id, "status": "closed"}
