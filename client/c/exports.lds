{
  global: tensorand_*;
  local: *;
};
