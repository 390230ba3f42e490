//! Reads the `#![...]` options at the head of a region.

use offload_descriptor::{Options, Sizes};
use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{LitInt, Token, parenthesized};

const MAX_BLOCK_THREADS: u64 = 1024;
const MAX_BLOCK_Z: u32 = 64;
const MAX_TILE: u32 = 1 << 16;
const SIZE_NAMES: &str = "`tile`, `block`, `grid` or `shared_memory`";

/// Each of the `attributes` is the inside of a `#![...]`.
pub fn parse(attributes: Vec<TokenStream>) -> syn::Result<Options> {
    let mut options = Options::default();
    for attribute in attributes {
        syn::meta::parser(|meta| option(&meta, &mut options)).parse2(attribute)?;
    }
    Ok(options)
}

fn option(meta: &ParseNestedMeta, options: &mut Options) -> syn::Result<()> {
    if meta.path.is_ident("reassociate") {
        options.reassociate = true;
    } else if meta.path.is_ident("original_order") {
        options.original_order = true;
    } else if meta.path.is_ident("kernel") {
        let inside;
        parenthesized!(inside in meta.input);
        let sizes = options.kernels.entry(inside.parse::<LitInt>()?.base10_parse()?).or_default();
        inside.parse::<Token![,]>()?;
        let parser = syn::meta::parser(|meta| size(&meta, sizes, &format!("expected {SIZE_NAMES}")));
        parser.parse2(inside.parse()?)?;
    } else {
        let unknown = format!("unknown option: expected `reassociate`, `original_order`, `kernel`, {SIZE_NAMES}");
        size(meta, &mut options.sizes, &unknown)?;
    }
    Ok(())
}

fn size(meta: &ParseNestedMeta, sizes: &mut Sizes, unknown: &str) -> syn::Result<()> {
    if meta.path.is_ident("shared_memory") {
        let [bytes] = numbers(meta.input)?[..] else { return Err(meta.error("expected one size in bytes")) };
        sizes.shared_memory = Some(bytes);
    } else if meta.path.is_ident("tile") {
        sizes.tile = axes(meta)?;
        if sizes.tile.iter().any(|&size| size > MAX_TILE) {
            return Err(meta.error(format!("a tile is at most {MAX_TILE} long")));
        }
    } else if meta.path.is_ident("grid") {
        sizes.grid = axes(meta)?;
    } else if meta.path.is_ident("block") {
        sizes.block = axes(meta)?;
        let threads = sizes.block.iter().fold(1, |total: u64, &size| total.saturating_mul(size.into()));
        if threads > MAX_BLOCK_THREADS || sizes.block.get(2).is_some_and(|&z| z > MAX_BLOCK_Z) {
            return Err(meta.error(format!("a block has at most {MAX_BLOCK_THREADS} threads, {MAX_BLOCK_Z} along z")));
        }
    } else {
        return Err(meta.error(unknown));
    }
    Ok(())
}

fn axes(meta: &ParseNestedMeta) -> syn::Result<Vec<u32>> {
    let sizes = numbers(meta.input)?;
    if !(1..=3).contains(&sizes.len()) || sizes.contains(&0) {
        return Err(meta.error("expected one to three sizes above zero, for x, y and z"));
    }
    Ok(sizes)
}

fn numbers(input: ParseStream) -> syn::Result<Vec<u32>> {
    let inside;
    parenthesized!(inside in input);
    Punctuated::<LitInt, Token![,]>::parse_terminated(&inside)?.iter().map(LitInt::base10_parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block::Parts;
    use quote::quote;

    fn split(region: TokenStream) -> syn::Result<(Options, Vec<TokenStream>, TokenStream)> {
        let Parts { options, lints, body, .. } = Parts::of(quote!(offload; #region));
        Ok((parse(options)?, lints, body))
    }

    #[test]
    fn options_are_read_and_removed() {
        let region = quote!(#![reassociate] #![allow(unused)] #![tile(64, 8), kernel(1, block(16), grid(2))] body);
        let (options, lints, body) = split(region).unwrap();
        assert!(options.reassociate);
        assert_eq!((options.sizes_of(1).tile, options.sizes_of(1).block), (vec![64, 8], vec![16]));
        assert!(options.sizes_of(0).block.is_empty());
        assert_eq!((lints.len(), body.to_string().as_str()), (1, "body"));
    }

    #[test]
    fn wrong_options_name_the_cause() {
        for (region, cause) in [
            (quote!(#![reassocate]), "expected `reassociate`"),
            (quote!(#![block(64, 32)]), "at most 1024 threads"),
            (quote!(#![tile(0)]), "above zero"),
            (quote!(#![grid(1, 2, 3, 4)]), "one to three"),
            (quote!(#![kernel(0, reassociate)]), "expected `tile`"),
        ] {
            let message = split(region).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
