//! The kernels that the benchmarks run, and the means to time them.

#[cfg(feature = "cuda")]
pub mod by_hand;
pub mod cases;
pub mod data;
pub mod groups;
pub mod held_out;
pub mod kernels;
pub mod notation;
pub mod outcome;
pub mod study;
pub mod subject;
pub mod sweep;
pub mod timing;
#[cfg(feature = "cuda")]
pub mod vendor;
pub mod workload;

/// Any failure ends a benchmark.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Writes a shape as `4 x 64`.
pub fn shape_text(sides: &[usize]) -> String {
    let sides: Vec<String> = sides.iter().map(usize::to_string).collect();
    sides.join(" x ")
}

/// The geometric mean.
pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// Prints the head of a Markdown table.
pub fn head(columns: &[&str]) {
    println!(
        "| {} |\n|{}",
        columns.join(" | "),
        " --- |".repeat(columns.len())
    );
}

/// Turns off the disk caches, ours and NVIDIA's, unless the environment says what they should do.
///
/// # Safety
/// No other thread has started.
pub unsafe fn start_cold() {
    let settings = [
        ("WAVELAUNCH_CACHE", "off"),
        ("CUDA_CACHE_DISABLE", "1"),
        ("__GL_SHADER_DISK_CACHE", "0"),
    ];
    for (name, value) in settings {
        if std::env::var_os(name).is_none() {
            // SAFETY: the caller's promise.
            unsafe { std::env::set_var(name, value) };
        }
    }
}
