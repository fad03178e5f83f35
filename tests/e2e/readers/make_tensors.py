"""Writes files/, and what PyTorch and NumPy read from them. Needs torch, numpy, safetensors and pillow."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file

os.chdir(Path(__file__).parent / "files")
torch.manual_seed(0)

model = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.BatchNorm1d(3))
optimizer = torch.optim.Adam(model.parameters())
model(torch.randn(5, 4)).square().sum().backward()
optimizer.step()
run = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": 7, "best": np.float64(0.25)}
torch.save(run, "run.pt")
torch.save(model, "module.pt")
run["model"]["0.weight"][0, :2] += 0.5
torch.save({**run, "epoch": 8, "note": "later"}, "later.pt")

base = torch.randn(4, 5, 6) * 40
tensors = {"base": base, "tied": base, "turned": base.permute(2, 0, 1), "part": base[1:, ::2, 3], "one": base[1, 2, 3]}
tensors |= {"spread": base[0, 0, :1].expand(3, 2), "none": base[:0], "bool": base[0] > 0}
tensors |= {"long": torch.tensor([2**63 - 1, -(2**63), 5])}
for name in "float16 bfloat16 float64 int8 int16 int32 uint8".split():
    tensors[name] = base[0].to(getattr(torch, name))
torch.save(tensors, "legacy.pt", _use_new_zipfile_serialization=False)
old_names = list(tensors)
for name in "float8_e4m3fn float8_e5m2".split():
    tensors[name] = torch.arange(256, dtype=torch.uint8).view(getattr(torch, name))
tensors["uint16"] = base[0].abs().to(torch.uint16)
dense = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
shards = {name: f"shard-{place % 2}.safetensors" for place, name in enumerate(dense)}
for shard in set(shards.values()):
    save_file({name: dense[name] for name in dense if shards[name] == shard}, shard, {"format": "pt"})
Path("model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
for name in "float8_e4m3fnuz float8_e5m2fnuz".split():
    tensors[name] = torch.arange(256, dtype=torch.uint8).view(getattr(torch, name))
torch.save(tensors, "types.pt")

grid = np.arange(12).reshape(3, 4)
arrays = {"grid": grid, "fortran": np.asfortranarray(grid), "big": grid.astype(">f4")}
arrays["broken"] = np.array([1, np.nan, np.inf, 0, 4])
np.savez_compressed("arrays.npz", **arrays, words=np.array(["eight ch"]))
np.save("one.npy", arrays["fortran"])
Path("arrays.pkl").write_bytes(pickle.dumps(arrays, protocol=5))
torch.save(arrays, "arrays.pt")


def facts(array: np.ndarray) -> dict[str, object]:
    finite = array[np.isfinite(array)].astype(np.float64)
    found = {"shape": array.shape, "values": " ".join(str(value) for value in array.flatten().tolist())}
    return found | ({"mean": finite.mean(), "std": finite.std()} if finite.size else {})


every = {name: (tensor.double() if tensor.is_floating_point() else tensor).numpy() for name, tensor in tensors.items()}
holders = {"types.pt": list(tensors), "legacy.pt": old_names, "model.safetensors.index.json": list(dense)}
holders |= {file: list(arrays) for file in ["arrays.npz", "arrays.pkl", "arrays.pt"]}
expected = {"files": holders, "tensors": {name: facts(array) for name, array in (every | arrays).items()}}
Path("expected.json").write_text(json.dumps(expected))

# Upright, it is red above blue.
photo, exif = Image.new("RGB", (80, 40), "blue"), Image.Exif()
photo.paste("red", (0, 0, 40, 40))
exif[0x0112] = 6
photo.save("turned.jpg", exif=exif)
Image.fromarray(np.array([[100, 300]], dtype=np.uint16)).save("dim.tiff")
Image.fromarray(np.array([[0.5, 2.5]], dtype=np.float32)).save("floats.tiff", save_all=True, append_images=[Image.new("F", (1, 1))])

wave = torch.tensor([1 + 2j, 3 - 4j])
for name, scale in [("odd.pt", 0.5), ("odd-later.pt", 0.25)]:
    odd = {"conj": wave.conj(), "negated": wave.clone().conj().imag, "losses": [1.0] * 60 + [scale], "empty": {}}
    odd["huge"] = torch.tensor([1e308, 1.5e308], dtype=torch.float64)
    odd["quantized"] = torch.quantize_per_tensor(torch.tensor([scale]), scale, 0, torch.qint8)
    torch.save(odd, name)
Path("plain.pkl").write_bytes(pickle.dumps({"row": torch.arange(6)[2:], "word": np.str_("né")}))
