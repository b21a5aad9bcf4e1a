"""`python -m hf_factsum`, which is how torchrun and `accelerate launch` start the commands."""

from hf_factsum.cli.main import main

raise SystemExit(main())
