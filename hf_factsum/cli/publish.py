"""`hf-factsum publish`."""

import json
from argparse import Namespace

from hf_factsum._hooks import METRICS
from hf_factsum.data.files import replacing
from hf_factsum.errors import InputError
from hf_factsum.hub.spaces import space_files
from hf_factsum.uploads import hub_api, upload


def main(args: Namespace) -> int:
    spaces = {name: space_files(args.namespace, name) for name in args.metric or METRICS}
    places = {name: str(args.output_dir / name) if args.output_dir else f"{args.namespace}/{name}" for name in spaces}
    advice = "Pass `--overwrite` to replace its files, or pick others with `--metric`."
    if args.output_dir:
        for name in [name for name in spaces if not args.overwrite and any((args.output_dir / name).glob("*"))]:
            raise InputError(f"{places[name]} is not empty. {advice}")
        for name, files in spaces.items():
            for file, content in files.items():
                with replacing(args.output_dir / name / file) as partial:
                    partial.write_bytes(content)
    else:
        with hub_api("publish the metrics") as api:
            for space in places.values():
                if not args.overwrite and api.repo_exists(space, repo_type="space"):
                    raise InputError(f"The Space {space} exists. {advice}")
            for name, space in places.items():
                api.create_repo(space, repo_type="space", space_sdk="gradio", private=args.private, exist_ok=True)
                upload(api, space, spaces[name], repo_type="space", replaces=["hf_factsum-*.whl"])
    print(json.dumps(places) if args.json else "\n".join(places.values()))
    return 0
