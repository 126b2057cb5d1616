"""Commands for whoever looks after a server or a worker."""

from pathlib import Path

import typer

from kembench.cli.options import DATA, flag, option
from kembench.report.table import Table
from kembench.schemas import NewToken, Role, Token, TokenCreate
from kembench.sdk.display import print_tables, say
from kembench.settings import ServerSettings, default_data_dir
from kembench_core.errors import InputError, KembenchError
from kembench_worker.host.cache import trim
from kembench_worker.service.client import Client, ClientSettings
from kembench_worker.settings import RunnerSettings

token = typer.Typer(help="Manage a server's tokens. Needs an admin's token.", no_args_is_help=True)


def migrate(
    tokens: Path | None = option("Make sure that it has admin.token and worker.token.", "DIR"),
) -> None:
    """Bring the database in KEMBENCH_DATABASE_URL up to date. `up` does this itself."""
    from kembench.stack.up import prepare_external

    prepare_external(ServerSettings().required("database_url"), tokens)
    say("The database is up to date.")


def backup(file: Path = typer.Argument(dir_okay=False), data: Path | None = DATA) -> None:
    """Write the whole database into one file, whether the server runs or not."""
    from kembench.stack.backup import back_up

    back_up(data or default_data_dir(), file)
    say(f"Wrote {file}.")


def restore(
    file: Path = typer.Argument(exists=True, dir_okay=False), data: Path | None = DATA
) -> None:
    """Fill a new data folder, or an empty external database, from a backup."""
    from kembench.stack.backup import restore

    restore(data or default_data_dir(), file)
    say("Restored. Tokens from the time of the backup work again.")


def _clean_server(days: int, samples: bool, dry_run: bool) -> None:
    from kembench.store.cleanup import Cleanup, CleanupRequest

    request = CleanupRequest(older_than_days=days, samples=samples, dry_run=dry_run)
    reply = Client(ClientSettings()).request("POST", "/cleanup", request, timeout=3600)
    removed = Cleanup.model_validate_json(reply.content).removed
    counts = ", ".join(f"{kind.replace('_', ' ')}: {count:,}" for kind, count in removed.items())
    print(f"{'Would remove' if dry_run else 'Removed'} {counts}.")


def clean(
    keep: int = option("So much of the cache stays, the newest first.", "MIB", default=0, min=0),
    server: int | None = option(
        "Instead remove the server's old logs, artifacts and unused uploads, as an admin.",
        *("DAYS", "--server-older-than"),
        min=1,
    ),
    samples: bool = flag("--samples", "And its raw samples."),
    dry_run: bool = flag("--dry-run", "Only count them."),
) -> None:
    """Empty this machine's build cache, or free space on the server. No figure is removed."""
    if server:
        return _clean_server(server, samples, dry_run)
    if samples or dry_run:
        raise InputError("--samples and --dry-run go with --server-older-than.")
    cache = RunnerSettings().cache_dir
    try:
        removed, kept = trim(cache, keep << 20)
    except BlockingIOError:
        raise KembenchError(f"A job is using {cache}. Try again when it has ended.") from None
    print(f"Removed {removed >> 20:,} MiB from {cache}, and kept {kept >> 20:,} MiB.")
    return None


@token.command()
def create(name: str, role: Role = "submit") -> None:
    """Print a new token. The server keeps only its hash."""
    reply = Client(ClientSettings()).request("POST", "/tokens", TokenCreate(name=name, role=role))
    new = NewToken.model_validate_json(reply.content)
    say(f"Token {new.id} has the role {role}. It is shown only this once.")
    print(new.token)


@token.command("list")
def list_tokens() -> None:
    """Show all tokens, without their secrets."""
    every = map(Token.model_validate, Client(ClientSettings()).request("GET", "/tokens").json())
    rows = []
    for one in every:
        days = (one.created_at, one.revoked_at, one.last_used_at)
        rows.append([str(one.id), one.name, one.role, *(f"{d:%F}" if d else "-" for d in days)])
    header = ["Id", "Name", "Role", "Created", "Revoked", "Last used"]
    print_tables([Table("Tokens", header, rows, len(header))])


@token.command()
def revoke(token_id: int = typer.Argument(metavar="ID")) -> None:
    """End a token and its browser sessions."""
    Client(ClientSettings()).request("DELETE", f"/tokens/{token_id}")
    say(f"Token {token_id} is revoked.")
