//! What `torch.manual_seed(42)` and then `torch.randn(4, device="cuda")`, twice, give on an A100.
//!
//!     rustc --edition=2024 a100_noise.rs -L dist/lib

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

#[repr(C)]
struct Target {
    data: *mut c_void,
    size: usize,
    strides: *const i64,
    rank: usize,
    device: *const c_char,
    cuda_stream: *mut c_void,
}

type Handle = *mut c_void;

#[link(name = "tensorand_core", kind = "static")]
unsafe extern "C" {
    fn tensorand_error_message() -> *const c_char;
    fn tensorand_generator_seed(stream: *const c_char, seed: u64, out: *mut Handle) -> i32;
    fn tensorand_generator_free(generator: Handle);
    fn tensorand_spec_new(
        name: *const c_char,
        shape: *const i64,
        rank: usize,
        out: *mut Handle,
    ) -> i32;
    fn tensorand_spec_free(spec: Handle);
    fn tensorand_draw(
        generator: Handle,
        spec: Handle,
        selection: Handle,
        out: *const Target,
        recipe: *mut Handle,
    ) -> i32;
}

fn check(status: i32) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    let message = unsafe { CStr::from_ptr(tensorand_error_message()) };
    Err(message.to_string_lossy().into_owned())
}

struct Generator(Handle);

impl Generator {
    fn new(stream: &CStr, seed: u64) -> Result<Self, String> {
        let mut handle = null_mut();
        check(unsafe { tensorand_generator_seed(stream.as_ptr(), seed, &mut handle) })?;
        Ok(Self(handle))
    }

    fn randn(&mut self, count: usize) -> Result<Vec<f32>, String> {
        let mut values = vec![0f32; count];
        let out = Target {
            data: values.as_mut_ptr().cast(),
            size: size_of_val(&values[..]),
            strides: null(),
            rank: 0,
            device: null(),
            cuda_stream: null_mut(),
        };
        let (shape, mut spec) = ([count as i64], null_mut());
        check(unsafe { tensorand_spec_new(c"normal".as_ptr(), shape.as_ptr(), 1, &mut spec) })?;
        let drawn = check(unsafe { tensorand_draw(self.0, spec, null_mut(), &out, null_mut()) });
        unsafe { tensorand_spec_free(spec) };
        drawn.map(|()| values)
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        unsafe { tensorand_generator_free(self.0) }
    }
}

fn main() -> Result<(), String> {
    let mut generator = Generator::new(c"torch-cuda:a100", 42)?;
    for _ in 0..2 {
        let noise = generator.randn(4)?;
        let words: Vec<_> = noise.iter().map(|x| format!("{x:.4}")).collect();
        println!("{}", words.join(" "));
    }
    Ok(())
}
