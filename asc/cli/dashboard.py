"""`asc dashboard`: builds the W&B workspace."""

from argparse import ArgumentParser


def main(arguments: list[str]) -> None:
    parser = ArgumentParser("asc dashboard", description="Add a ready dashboard to a W&B project, as a saved view.")
    parser.add_argument("--project", default="asc", help="as in logger.project (default: asc)")
    parser.add_argument("--entity", help="as in logger.entity (default: the account's own)")
    options = parser.parse_args(arguments)

    from asc.tracking.dashboard import save_dashboard  # wandb is slow to import

    print(f"Dashboard: {save_dashboard(options.entity, options.project)}")
