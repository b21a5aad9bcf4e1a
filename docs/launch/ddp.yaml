# accelerate launch --config_file docs/launch/ddp.yaml -m hf_factsum run RECIPE ...
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 4 # on all machines together
num_machines: 1 # for more, also pass --machine_rank, --main_process_ip and --main_process_port
machine_rank: 0
mixed_precision: bf16
