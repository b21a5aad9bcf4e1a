"""`hf-factsum run`."""

import json
from argparse import Namespace
from dataclasses import asdict

import yaml

from hf_factsum.errors import InputError
from hf_factsum.hub.jobs import planned_job, run_job
from hf_factsum.runner.recipe import load_recipe
from hf_factsum.runner.run import run_recipe
from hf_factsum.settings import parse_setting


def main(args: Namespace) -> int:
    for flag in [name for name in ("dry_run", "flavor", "timeout") if getattr(args, name) and not args.job]:
        raise InputError(f"--{flag.replace('_', '-')} goes with --job.")
    flags = {"data.path": args.data, "model": args.model, "output_dir": args.output_dir}
    flags |= {"hub.repo_id": args.push_to_hub, "hub.private": False if args.public else None}
    flags |= {"job.flavor": args.flavor, "job.timeout": args.timeout}
    settings = [*map(parse_setting, args.set), *((key, value) for key, value in flags.items() if value is not None)]
    recipe = load_recipe(args.recipe, settings)
    if not args.job:
        result = run_recipe(recipe, args.overwrite)
        print(json.dumps(asdict(result), indent=2) if args.json else result)
        return 0
    with planned_job(recipe) as job:
        if not args.dry_run:
            run_job(job)
        elif args.json:
            print(json.dumps(job.described(), indent=2))
        else:
            print(yaml.safe_dump(job.described(), sort_keys=False, allow_unicode=True, width=200), end="")
    return 0
