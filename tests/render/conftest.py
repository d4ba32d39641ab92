import json
import shutil

import onnx
import pytest
from onnx import TensorProto, helper

from roofline.io.files import get_data_directory


@pytest.fixture
def write_model(tmp_path):
    """Return a function that writes a one-layer graph and its card. Latency grows with `width`."""

    def write_files(stem, width=64, score=None, op="Conv", layer="conv", **card):
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width, 128, 128]) for name in "xy")
        weights = helper.make_tensor("w", TensorProto.FLOAT, [width, width, 3, 3], bytes(36 * width**2), raw=True)
        domain = "" if onnx.defs.has(op) else "custom"
        padding = {"pads": [1] * 4} if op == "Conv" else {}
        node = helper.make_node(op, ["x", "w"] if op != "Relu" else ["x"], ["y"], layer, domain=domain, **padding)
        graph = helper.make_graph([node], "g", [x], [y], [weights])
        opsets = [helper.make_opsetid("", 13), helper.make_opsetid("custom", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), tmp_path / f"{stem}.onnx")
        if score is not None:
            score_fields = score if isinstance(score, dict) else {"value": score}
            card["accuracy"] = [{"metric": "AP", "dataset": "COCO", **score_fields}]
        (tmp_path / f"{stem}.yaml").write_text(json.dumps({"paradigm": "one-stage", **card}))
        return tmp_path / f"{stem}.yaml"

    return write_files


@pytest.fixture
def markup_case(write_model, tmp_path):
    """Return a markup string, and `report` arguments that put it in every user-defined field."""
    text = '</svg><img src=x onerror="hit=1"><script>hit=1</script>{{7*7}} [a](b.md) **b** | `c` &amp; ../up'
    score = {"metric": text, "dataset": text, "protocol": text, "source": text}
    models = [
        write_model("a", 32, {"value": 60, **score}, layer=text, name=text, reconstruction=text),
        write_model("b", 64, {"value": 70, **score}, name="<b>short</b>\x1b[31m\n# two"),
        write_model("c", name="1. numbered", reconstruction="x"),
        write_model("d", name="- dashed", op="Unknown", layer=text),
    ]
    device = (get_data_directory("devices") / "xavier_nx.yaml").read_text()
    device = device.replace("title: Jetson Xavier NX", f"title: {json.dumps(text)}")
    (tmp_path / "device.yaml").write_text(device.replace("name: xavier_nx", "name: ../<i>"))
    return text, [*models, "--device", tmp_path / "device.yaml", "--title", text, "--min-fps", 1]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs `chromium` on PATH (Debian's package of that name)")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Return a function that opens a file. Fail the test on any console message or request."""
    context, errors = browser.new_context(viewport={"width": 1040, "height": 900}), []

    def open_file(path):
        page = context.new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on(
            "request", lambda request: request.url.startswith((path.as_uri(), "blob:")) or errors.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert errors == []
