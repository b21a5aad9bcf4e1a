"""The bundled recipes, installed as `hf_factsum.recipes`."""

# By name, so that what a user keeps in this folder never ships in the wheel that uploads carry.
BUNDLED = (
    *("brio-b", "brio-bs", "brio-faithful", "brio-m", "brio-r", "brio-rcs"),
    *("ext-b", "ext-b-rw", "ext-r", "ext-r-rw"),
    *("dae", "dasum-cnndm", "dasum-xsum", "factcc", "finetune", "memes-cs", "quickstart", "rewrite"),
)
