import onnx
import onnx.parser


def write_encoder(path, *, name="feature", shape="B, T, 80", pooling="ReduceL2", axes="1", doc=""):
    """A network that pools each band over time, so its output shows what it was fed."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13], doc_string: "{doc}">
        encoder (float[{shape}] {name}) => (float[B, size] embedding) {{
            embedding = {pooling} <axes = [{axes}], keepdims = 0> ({name})
        }}""")
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return str(path)
