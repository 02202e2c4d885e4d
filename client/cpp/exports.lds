/* The namespace tensorand, but for tensorand::v1, which a program may generate with its own protobuf. */
{
  global:
    _ZN9tensorand[!2]*;
    _ZN9tensorand2[!v]*;
    _ZNK9tensorand[!2]*;
    _ZNK9tensorand2[!v]*;
  local: *;
};
