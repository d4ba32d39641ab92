#!/bin/sh
# Times each probe with trtexec, into results/. It needs no root and changes no device setting.
# Run it again to resume after an interruption. Set TRTEXEC to override trtexec's path.
set -u
cd "$(dirname "$0")" || exit 2

probes="@PROBES@"
precision="@PRECISION@"
trtexec=${TRTEXEC:-$(command -v trtexec || echo /usr/src/tensorrt/bin/trtexec)}
if ! command -v "$trtexec" >/dev/null; then
    echo "trtexec is not at $trtexec. Set TRTEXEC to its path." >&2
    exit 2
fi

set -- --warmUp=1000 --duration=3
directory=probes
help=$("$trtexec" --help 2>&1)
if printf '%s\n' "$help" | grep -Eq -e '--noCudaGraph|TensorRT v(1[1-9]|[2-9][0-9])[0-9]{4}'; then
    # TensorRT 11 has no precision flags, so the file's types set the precision. It also defaults to a CUDA graph.
    [ "$precision" = fp32 ] || directory=typed
    set -- "$@" --noCudaGraph
else
    case $precision in
        fp16) set -- "$@" --fp16 ;;
        int8) set -- "$@" --fp16 --int8 ;;
    esac
    # Before TensorRT 8.4 the default workspace is 16 MB, which rules out fast kernels.
    printf '%s\n' "$help" | grep -q memPoolSize || set -- "$@" --workspace=512
fi

monitor=
timer=
stop() {
    for pid in $monitor $timer; do
        kill "$pid" 2>/dev/null
    done
    monitor=
}
trap stop EXIT
trap 'exit 130' HUP INT TERM

mkdir -p results || exit 2
failed=0
for probe in $probes; do
    out=results/$probe
    [ -f "$out.log" ] && continue
    echo "Timing $probe"
    if command -v nvpmodel >/dev/null; then
        nvpmodel -q >"$out.nvpmodel" 2>&1
    fi
    if command -v tegrastats >/dev/null; then
        tegrastats --interval 250 >"$out.tegrastats" 2>&1 &
        monitor=$!
    fi
    # In the background, so that a signal is handled at once.
    "$trtexec" --onnx="$directory/$probe.onnx" "$@" >"$out.part" 2>&1 &
    timer=$!
    if wait "$timer" && grep -q '&&&& PASSED' "$out.part"; then
        mv "$out.part" "$out.log"
        rm -f "$out.failed"
    else
        mv "$out.part" "$out.failed"
        echo "$probe failed: see $out.failed" >&2
        failed=1
    fi
    timer=
    stop
done
echo "Copy this directory back, and pass it to: roofline calibrate --from"
exit "$failed"
