//! Compiles the Lua runtime's own libraries, which would take a third of a script's start.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "lua")]
    for name in ["base", "invowk", "io", "limits"] {
        compile_lua(name).unwrap_or_else(|error| panic!("cannot compile {name}.lua: {error}"));
    }
}

#[cfg(feature = "lua")]
fn compile_lua(name: &str) -> Result<(), Box<dyn std::error::Error>> {
    use std::{env, fs, path::Path};

    let path = format!("src/runtime/lua/{name}.lua");
    println!("cargo::rerun-if-changed={path}");
    let source = fs::read(path)?;
    let lua = mlua::Lua::new();
    let bytecode = lua.load(&source).set_name(format!("={name}")).into_function()?.dump(false);
    // Bytecode is in this machine's byte order.
    let fits = (env::var("CARGO_CFG_TARGET_ENDIAN")? == "little") == cfg!(target_endian = "little");
    let output = Path::new(&env::var("OUT_DIR")?).join(format!("{name}.luac"));
    Ok(fs::write(output, if fits { bytecode } else { source })?)
}
