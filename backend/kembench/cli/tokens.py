"""Manages a server's tokens."""

import typer

from kembench.report.table import Table
from kembench.schemas import NewToken, Role, Token, TokenCreate
from kembench.sdk.display import print_tables, say
from kembench_worker.service.client import Client, ClientSettings

app = typer.Typer(help="Manage a server's tokens. Needs an admin's token.", no_args_is_help=True)


@app.command()
def create(name: str, role: Role = "submit") -> None:
    """Print a new token. The server keeps only its hash."""
    reply = Client(ClientSettings()).request("POST", "/tokens", TokenCreate(name=name, role=role))
    token = NewToken.model_validate_json(reply.content)
    say(f"Token {token.id} has the role {role}. It is shown only this once.")
    print(token.token)


@app.command("list")
def list_tokens() -> None:
    """Show all tokens, without their secrets."""
    tokens = map(Token.model_validate, Client(ClientSettings()).request("GET", "/tokens").json())
    rows = []
    for one in tokens:
        days = (one.created_at, one.revoked_at, one.last_used_at)
        rows.append([str(one.id), one.name, one.role, *(f"{d:%F}" if d else "-" for d in days)])
    header = ["Id", "Name", "Role", "Created", "Revoked", "Last used"]
    print_tables([Table("Tokens", header, rows, len(header))])


@app.command()
def revoke(token_id: int = typer.Argument(metavar="ID")) -> None:
    """End a token and its browser sessions."""
    Client(ClientSettings()).request("DELETE", f"/tokens/{token_id}")
    say(f"Token {token_id} is revoked.")
