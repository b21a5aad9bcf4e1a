"""FSDP, with the whole model as one unit.

The shared-source decoder calls a layer's parts rather than the layer, and how often an encoder runs depends on the
batch. With a unit for each layer, weights would not be gathered, or processes would wait for each other for ever.
"""

from copy import deepcopy
from typing import Any

from torch import distributed, nn

from hf_factsum.errors import InputError


def check_plugin(plugin: Any) -> None:
    if plugin.fsdp_version != 2 or "FULL_STATE_DICT" not in str(plugin.state_dict_type):
        raise InputError("FSDP needs `fsdp_version: 2` and `fsdp_state_dict_type: FULL_STATE_DICT`.")
    for name in ("cpu_ram_efficient_loading", "activation_checkpointing"):
        if getattr(plugin, name):
            raise InputError(f"FSDP's `{name}` is not supported. Set it to false.")


def is_sharded(model: nn.Module) -> bool:
    return hasattr(model, "reshard")


def shard(model: Any) -> None:
    """In place. accelerate then leaves it as it is."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    if not is_sharded(model):
        mesh = init_device_mesh(next(model.parameters()).device.type, (distributed.get_world_size(),))
        fully_shard(model, mesh=mesh, reshard_after_forward=False)


def spare_copy(model: nn.Module) -> nn.Module:
    """Taken before `shard`, for `gathered_into`."""
    return deepcopy(model).cpu()


def gathered_into(spare: nn.Module, model: nn.Module) -> nn.Module:
    """The sharded model's weights, whole in every process."""
    whole = {name: getattr(each, "full_tensor", each.detach)().cpu() for name, each in model.state_dict().items()}
    spare.load_state_dict(whole)
    return spare.to(next(model.parameters()).device)
