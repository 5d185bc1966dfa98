"""Changes to an ONNX model that keep it a protobuf message, but seldom a valid model."""

import numpy as np
import onnx

NUMBERS = [0, 0, 1, 1, -1, -1, 2, 3, -2, 5, -7, 2**30, 2**31, -(2**30), 2**62, -(2**63), 2**63 - 1]


def change_numbers(generator, numbers, choices=NUMBERS):
    action = generator.randrange(5) if numbers else 0
    if action == 0:
        numbers.append(generator.choice(choices))
    elif action == 1:
        numbers.pop()
    elif action == 2 and generator.random() < 0.3:
        del numbers[:]
    else:
        numbers[generator.randrange(len(numbers))] = generator.choice(choices)


def change_attribute(generator, node):
    try:
        names = sorted(onnx.defs.get_schema(node.op_type).attributes.items())
    except onnx.defs.SchemaError:
        return
    if not names:
        return
    name, schema = generator.choice(names)
    attribute = next((old for old in node.attribute if old.name == name), None)
    attribute = attribute or node.attribute.add(name=name, type=int(schema.type))
    attribute.i = generator.choice(NUMBERS)
    attribute.f = generator.choice([0, -1, 1e30, np.inf, np.nan])
    change_numbers(generator, attribute.ints)


def change_tensor(generator, tensor):
    array = onnx.numpy_helper.to_array(tensor)
    if array.dtype == np.int64 and array.ndim <= 1:
        numbers = array.ravel().tolist()
        change_numbers(generator, numbers)
        array = np.int64(numbers).reshape(array.shape if len(numbers) == array.size else -1)
    else:
        shape = list(array.shape)
        change_numbers(generator, shape, [0, 1, 2, 3])
        array = np.full(shape, generator.choice([0, 1, 3]), generator.choice([array.dtype, np.int64, np.float32, bool]))
    tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))


def change_input(generator, port):
    kind = port.type.tensor_type
    if generator.random() < 0.2:
        kind.elem_type = generator.choice([1, 2, 3, 6, 7, 9])
        return
    shape = [axis.dim_value for axis in kind.shape.dim]
    change_numbers(generator, shape, [0, 1, 1, 2, 3, 7])
    kind.shape.CopyFrom(onnx.helper.make_tensor_type_proto(kind.elem_type, shape).tensor_type.shape)


def mutate(generator, model):
    graph = model.graph
    node, action = generator.choice(graph.node), generator.randrange(8)
    if action < 2:
        change_attribute(generator, node)
    elif action < 4 and graph.initializer:
        change_tensor(generator, generator.choice(graph.initializer))
    elif action < 6 and graph.input:
        change_input(generator, generator.choice(graph.input))
    elif action == 6:
        change_numbers(generator, node.input, ["", *node.input])
    else:
        change_numbers(generator, node.output, ["", "spare"])
