"""Mocks of a Jetson's programs and of their output."""

import stat

TX2 = {"name": "NVIDIA Tegra X2", "capability": "6.2", "sms": 2, "memory": 7850}


def build_trtexec_log(
    model="a.onnx", latency_ms=12.5, precision="FP32+FP16", shape="1x3x256x192", extra_lines=(), status="PASSED", **gpu
):
    gpu = TX2 | gpu
    lines = [
        f"Model: {model}",
        f"Precision: {precision}",
        *extra_lines,
        "Load engine: ",
        "DLACore: ",
        "Streams: 1",
        f"Selected Device: {gpu['name']}",
        f"Compute Capability: {gpu['capability']}",
        f"SMs: {gpu['sms']}",
        f"Device Global Memory: {gpu['memory']} MiB",
        *[f"Created input binding for input with dimensions {shape}"] * bool(shape),
        "Latency: min = 97 ms, max = 99 ms, mean = 98 ms, median = 98 ms, percentile(99%) = 99 ms",
        f"GPU Compute Time: min = 0.1 ms, max = 900 ms, mean = 77 ms, median = {latency_ms} ms, "
        "percentile(99%) = 900 ms",
        "Total GPU Compute Time: 3.1 s",
    ]
    banner = f"TensorRT.trtexec [TensorRT v8201] # trtexec --onnx={model}\n"
    body = "".join(f"[01/02/2024-10:00:00] [I] {line}\n" for line in lines)
    return f"&&&& RUNNING {banner}{body}" + f"&&&& {status} {banner}" * bool(status)


def build_tegrastats_line(load=99, clock=1300, milliwatts=9000):
    return (
        f"RAM 2100/7850MB (lfb 9x4MB) CPU [3%@2035,off] EMC_FREQ 9%@1866 GR3D_FREQ {load}%@{clock} "
        f"GPU@47.5C thermal@40C VDD_SYS_GPU 4000/3000 VDD_IN {milliwatts}/5000\n"
    )


def write_mock_program(directory, name, body):
    path = directory / name
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(path.stat().st_mode | stat.S_IXUSR)
