"""Calls aten overloads with arguments made from their schemas, on the CPU and then the device.

Runs in a process of its own, since a kernel may crash.
"""

import warnings

import torch
from torch.utils._pytree import tree_leaves

# Tensors' shapes and dtypes, and the value of each int. The CPU decides which of them fit.
RECIPES = [
    ((3, 3), torch.float32, 1),
    ((4,), torch.float32, 0),
    ((2, 2, 2, 2), torch.float32, 1),
    ((2, 2, 2), torch.float32, 2),
    ((3, 3), torch.int64, 1),
    ((2, 2, 2, 2, 2), torch.float32, 1),
]
INDICES = ("index", "indices", "target", "offsets", "repeats", "pivots", "counts", "perm", "sorter")
PLAIN = {"bool": False, "float": 0.5, "number": 1, "complex": 0.5j, "str": "none"}
ENUMS = {"ScalarType": torch.float32, "Layout": torch.strided}
INTERNAL = ("INTERNAL ASSERT", "DispatchStub", "aclnnStatus", "code is 561")


def names():
    found = (name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::"))
    return sorted(name.removeprefix("aten::") for name in found)


def _value(kind, argument, recipe, device):
    shape, dtype, number = recipe
    if isinstance(kind, torch.OptionalType):
        needed = str(kind) == "Optional[Device]" or argument.name == "indices"
        return _value(kind.getElementType(), argument, recipe, device) if needed else None
    if isinstance(kind, torch.ListType):
        return [
            _value(kind.getElementType(), argument, recipe, device) for _ in range(argument.N or 2)
        ]
    if isinstance(kind, torch.TensorType):
        if argument.is_out and isinstance(argument.real_type, torch.TensorType):
            shape = (0,)
        if any(word in argument.name.lower() for word in INDICES):
            return torch.zeros(shape, dtype=torch.int64).to(device)
        if argument.name in ("mask", "condition"):
            return torch.ones(shape, dtype=torch.bool).to(device)
        return torch.ones(shape, dtype=dtype).to(device)
    if str(kind) == "int" and argument.name.endswith("length"):
        return 8
    return {**PLAIN, **ENUMS, "int": number, "Device": torch.device(device)}[str(kind)]


def _call(overload, recipe, device):
    positional, keywords = [], {}
    for argument in overload._schema.arguments:
        if argument.has_default_value() and argument.name != "device":
            if not argument.kwarg_only:
                positional.append(argument.default_value)
            continue
        value = _value(argument.real_type, argument, recipe, device)
        if argument.kwarg_only:
            keywords[argument.name] = value
        else:
            positional.append(value)
    results = tree_leaves(overload(*positional, **keywords))
    return [result.cpu() for result in results if torch.is_tensor(result)]


def check(name, progress):
    """None if the CPU takes no recipe, "" if all is well, and otherwise the device's error."""
    warnings.simplefilter("ignore")
    packet, _, form = name.partition(".")
    overload = getattr(getattr(torch.ops.aten, packet), form or "default")
    for recipe in RECIPES:
        progress("cpu")
        try:
            _call(overload, recipe, "cpu")
        except Exception:
            continue
        progress("npu")
        try:
            _call(overload, recipe, "npu")
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return ""
    return None
