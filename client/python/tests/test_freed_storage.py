"""A tensor whose storage is gone, as FSDP leaves its parameters, is refused in every argument."""


def test_no_argument_is_read_from_freed_storage(run_python):
    run_python("""
        import pytest, tensorand, tensorand.torch, torch
        from tensorand import Coo, Csr, Generator, Shard, State

        def freed(shape, dtype=torch.int64):
            tensor = torch.ones(shape, dtype=dtype)
            tensor.untyped_storage().resize_(0)
            return tensor

        generator = Generator(1)
        recipe = Generator(1).poisson(rate=[1.0, 2.0]).info.recipe
        shrunk = torch.ones(100_000)
        shrunk.untyped_storage().resize_(4)
        for attempt in (
            lambda: generator.poisson(rate=freed(4, torch.float32)),
            lambda: generator.poisson(rate=freed(4, torch.float64)),
            lambda: generator.poisson(rate=shrunk),
            lambda: generator.poisson(4, rate=freed(())),
            lambda: generator.poisson(rate=[[freed(2)], [freed(2)]]),
            lambda: generator.categorical(4, freed(3)),
            lambda: generator.categorical(4, [1, 2], replace=freed(())),
            lambda: generator.randint(4, high=freed(())),
            lambda: generator.normal(freed(2)),
            lambda: generator.normal((freed(()), 2)),
            lambda: generator.normal(4, select=freed(2)),
            lambda: generator.normal(4, select=freed(())),
            lambda: generator.normal(4, select=slice(freed(()))),
            lambda: generator.normal((4, 4), select=Coo(freed((2, 3)))),
            lambda: generator.normal((1, 4), select=Csr([0, 2], freed(2))),
            lambda: generator.normal(4, select=Shard([2], [0], freed(()))),
            lambda: generator.normal(4, out=freed(4, torch.float32)),
            lambda: generator.fork(freed(())),
            lambda: tensorand.expand(recipe, operands={"rate": freed(2)}),
            lambda: Generator(freed(())),
            lambda: Generator(freed(2), "numpy"),
            lambda: State.from_framework(freed(5056, torch.uint8), "torch-cpu"),
        ):
            with pytest.raises(tensorand.InvalidArgumentError, match="freed or shrunk"):
                attempt()
        assert generator.state.offset == 0
        assert generator.normal_like(freed(4, torch.float32)).shape == (4,)
        with tensorand.torch.use("native"), pytest.raises(Exception, match="freed or shrunk"):
            torch.poisson(freed(4, torch.float32))
    """)
