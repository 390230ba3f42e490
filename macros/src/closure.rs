//! `closure!`: a closure that regions can call though they do not see it.
//!
//! The variables that it reads move into one tuple, which is then all that it captures. So the runtime finds them in the
//! closure's bytes, and takes the closure for a function whose first parameter is that tuple.

use crate::device::Settings;
use crate::device::description::{Identity, Subject, Typing};
use crate::translate::{Translator, hidden, parse_block, ungroup};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprClosure, Pat, parse_quote};

const MAX_VARIABLES: usize = 8;

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let mut closure: ExprClosure = syn::parse2(input.clone())?;
    let settings = Settings::new(quote!(::offload));
    let Some(variables) = variables(&closure)? else { return Ok(input) };
    let [captures, key, own, key_type] = ["captures", "key", "own", "key_type"].map(|name| hidden(name, 0));
    let borrow = closure.capture.is_none().then(|| quote!(&));
    Respelling { variables: &variables, captures: &captures, are_borrowed: borrow.is_some() }
        .visit_expr_mut(&mut closure.body);

    let (mut parameters, mut inputs) = (vec![(parse_quote!(#captures), Typing::Shown(captures.clone()))], Vec::new());
    for (at, input) in closure.inputs.iter().enumerate() {
        let name = hidden("argument", at);
        let (pattern, ty) = if let Pat::Type(typed) = input { (&*typed.pat, Some(&typed.ty)) } else { (input, None) };
        inputs.push(ty.map_or(quote!(#name), |ty| quote!(#name: #ty)));
        parameters.push((pattern.clone(), Typing::Shown(name)));
    }
    let bindings: Vec<TokenStream> = (parameters[1..].iter().enumerate())
        .map(|(at, (pattern, _))| (pattern, hidden("argument", at)))
        .map(|(pattern, name)| quote!(let #pattern = #name;))
        .collect();
    let (body, output) = (&closure.body, &closure.output);
    let subject = Subject {
        name: "a closure".into(),
        parameters,
        output: output.clone(),
        promise: None,
        block: quote!({ #body }),
        is_unsafe: false,
        is_pointable: false,
        obstacle: None,
        settings: &settings,
    };
    let enrolment = subject.enrolment_showing(&Identity::of_path(quote!(#key_type)), &[(&key, key_type.clone())]);
    let label = syn::Lifetime::new("'__offload_closure", Span::mixed_site());
    // The `break` shows the closure's type, and leaves the closure where the caller's bounds give its parameters theirs.
    Ok(quote!(#label: {
        let (#captures, #key, #own) = ((#(#borrow #variables,)*), || (), ::offload::__private::Shown::new());
        ::offload::__private::enrol_closure(#own, &#captures, &#key);
        if false {
            break #label #own.slot().any();
        }
        move |#(#inputs),*| #output {
            let #captures = &#captures;
            #enrolment
            #(#bindings)*
            #body
        }
    }))
}

/// What the closure reads from around it. `None` if regions could not run it anyway.
fn variables(closure: &ExprClosure) -> syn::Result<Option<Vec<Ident>>> {
    let (body, patterns) = (&closure.body, Vec::from_iter(closure.inputs.iter().cloned()));
    let translator = Translator::new(&quote!(::offload), false);
    let translated = parse_block(quote!({ #body }))
        .map_err(Vec::from)
        .and_then(|mut block| translator.function(&patterns, &closure.output, &mut block));
    let Ok((translation, _)) = translated else { return Ok(None) };
    let mut variables: Vec<Ident> = Vec::new();
    for (name, is_changed) in translation.outers.iter().filter_map(|outer| outer.root_variable()) {
        let problem = match () {
            () if is_changed => format!("this closure changes `{name}`, but may only read it"),
            () if translation.code.locals.iter().any(|local| name == local) => {
                format!("this closure reads `{name}` and also has a variable of that name; rename one")
            }
            () if variables.contains(&name) => continue,
            () if variables.len() == MAX_VARIABLES => format!("this closure reads more than {MAX_VARIABLES} variables"),
            () => {
                variables.push(name);
                continue;
            }
        };
        return Err(syn::Error::new(name.span(), problem));
    }
    Ok(Some(variables))
}

/// Makes the body reach its variables through the tuple.
struct Respelling<'a> {
    variables: &'a [Ident],
    captures: &'a Ident,
    are_borrowed: bool,
}

impl VisitMut for Respelling<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        ungroup(expr);
        let Expr::Path(path) = expr else { return visit_mut::visit_expr_mut(self, expr) };
        if let Some(at) = self.variables.iter().position(|variable| path.path.is_ident(variable)) {
            let (captures, at) = (self.captures, syn::Index::from(at));
            *expr = if self.are_borrowed { parse_quote!((*#captures.#at)) } else { parse_quote!(#captures.#at) };
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        visit_mut::visit_field_value_mut(self, field);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if let Ok(mut list) =
            call.parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated)
        {
            list.iter_mut().for_each(|part| self.visit_expr_mut(part));
            call.tokens = list.to_token_stream();
        }
    }
}
