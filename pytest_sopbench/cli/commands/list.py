"""List suites: the project's and the bundled ones, or those under the given paths."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH")


def run(args: argparse.Namespace) -> int:
    from pytest_sopbench.cli.listing import print_suites
    from pytest_sopbench.cli.suites import project_catalog, suites_at, suites_under

    catalog = project_catalog()
    suites = [] if args.paths else suites_under(catalog.settings.config.rootpath, catalog)
    suites += suites_at(args.paths or ["all"], catalog)
    return print_suites(list({id(suite): suite for suite in suites}.values()))
