# accelerate launch --config_file docs/launch/fsdp.yaml -m hf_factsum run RECIPE ...
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_processes: 4 # on all machines together
num_machines: 1 # for more, also pass --machine_rank, --main_process_ip and --main_process_port
machine_rank: 0
mixed_precision: bf16
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: NO_WRAP
  fsdp_state_dict_type: FULL_STATE_DICT
  fsdp_reshard_after_forward: false
  fsdp_cpu_ram_efficient_loading: false
