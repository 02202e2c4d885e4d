"""The facts of the protocol: RPCs, messages, fields and enum values."""

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from tensorand.v1 import service_pb2, tensor_pb2


def _field(message, field):
    kind = field.type_name or FieldDescriptorProto.Type.Name(field.type)
    group = message.oneof_decl[field.oneof_index].name if field.HasField("oneof_index") else "none"
    label = FieldDescriptorProto.Label.Name(field.label)
    return {f"number {field.number}", kind, label, f"in oneof {group}"}


def _types(scope, messages, enums):
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name}", {f"number {value.number}"}
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name, set()
        for field in message.field:
            yield f"{name}.{field.name}", _field(message, field)
        yield from _types(name, message.nested_type, message.enum_type)


def facts():
    found = {}
    for module in (tensor_pb2, service_pb2):
        file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        options = {f"{option.name} {value}" for option, value in file.options.ListFields()}
        found[file.name] = {f"package {file.package}", *options}
        # Stubs import a type by its file, so the file is part of its name.
        scope = file.name.rpartition("/")[2].removesuffix(".proto")
        found.update(_types(scope, file.message_type, file.enum_type))
        for service in file.service:
            for rpc in service.method:
                found[f"{scope}.{service.name}.{rpc.name}"] = {
                    f"takes {'a stream of ' * rpc.client_streaming}{rpc.input_type}",
                    f"returns {'a stream of ' * rpc.server_streaming}{rpc.output_type}",
                }
    return found
