//! What rustc and clippy say of regions. trybuild would build isl a second time, so this calls them itself.

use crate::toolchain::Toolchain;

/// The code, line and column of each message about a source.
fn messages(toolchain: &Toolchain, compiler: &str, source: &str) -> Vec<(String, u64, u64)> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("case.rs");
    std::fs::write(&file, source).unwrap();
    let found = toolchain.check(compiler, &file).into_iter().filter_map(|message| {
        let span = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?.clone();
        let code = message["code"]["code"].as_str().or(message["message"].as_str())?;
        Some((code.to_owned(), span["line_start"].as_u64()?, span["column_start"].as_u64()?))
    });
    found.collect()
}

#[test]
fn errors_point_at_the_users_tokens_and_appear_once() {
    if support::on_real_gpu() {
        return;
    }
    let (toolchain, source) = (Toolchain::find(), include_str!("ui/mistakes.rs"));
    let as_blocks =
        messages(&toolchain, "rustc", &source.replace("offload! {", "         {").replace("use offload::offload;", ""));
    assert!(as_blocks.len() >= 2, "{as_blocks:?}");
    assert_eq!(messages(&toolchain, "rustc", source), as_blocks);
}

#[test]
fn the_expansion_adds_no_warning() {
    if !support::on_real_gpu() {
        assert_eq!(messages(&Toolchain::find(), "clippy-driver", include_str!("ui/quiet.rs")), []);
    }
}

#[test]
fn a_struct_without_a_size_gets_one_error() {
    if !support::on_real_gpu() {
        let source = "#[derive(offload::Element)]\npub struct Row([f32]);\nfn main() {}";
        let found = messages(&Toolchain::find(), "rustc", source);
        assert!(matches!(&found[..], [(message, 2, 16)] if message.contains("without a size")), "{found:?}");
    }
}
