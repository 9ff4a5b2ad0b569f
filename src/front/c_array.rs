//! Shaders that are written out as arrays of numbers, as `fxc /Fh`, `dxc -Fh` and `glslang -x` do.

use crate::error::{Place, Result, error};

/// What a compiled shader starts with: a Direct3D container, SPIR-V, and bare bitcode.
const MAGICS: [[u8; 4]; 3] = [*b"DXBC", 0x0723_0203_u32.to_le_bytes(), *b"BC\xc0\xde"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Number(u32),
    Comma,
    Close,
    Other,
}

/// The tokens of C text with their offsets, without its comments.
fn tokens(text: &[u8]) -> impl Iterator<Item = (Token, usize)> + Clone {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &text[at..]);
            let until = |end: &[u8]| {
                rest[2..]
                    .windows(end.len())
                    .position(|window| window == end)
                    .map_or(rest.len(), |found| found + 2 + end.len())
            };
            let (length, token) = match rest {
                [] => return None,
                [b'/', b'/', ..] => (until(b"\n"), None),
                [b'/', b'*', ..] => (until(b"*/"), None),
                [space, ..] if space.is_ascii_whitespace() => (1, None),
                [b',', ..] => (1, Some(Token::Comma)),
                [b'}', ..] => (1, Some(Token::Close)),
                _ => {
                    let length = rest
                        .iter()
                        .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
                        .count()
                        .max(1);
                    (length, Some(number(&rest[..length]).map_or(Token::Other, Token::Number)))
                }
            };
            at += length;
            if let Some(token) = token {
                return Some((token, start));
            }
        }
    })
}

fn number(word: &[u8]) -> Option<u32> {
    let digits = str::from_utf8(word).ok()?.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}

/// The size of an element, if these tokens start a shader.
fn element_size(mut tokens: impl Iterator<Item = (Token, usize)>) -> Option<usize> {
    let mut next = || match (tokens.next()?.0, tokens.next()?.0) {
        (Token::Number(number), Token::Comma) => Some(number),
        _ => None,
    };
    let first = next()?;
    if MAGICS.contains(&first.to_le_bytes()) {
        return Some(4);
    }
    let numbers = [first, next()?, next()?, next()?];
    MAGICS.iter().any(|magic| magic.map(u32::from) == numbers).then_some(1)
}

/// The bytes of each shader in a header; none if the file is anything else.
pub fn shaders(text: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut found = Vec::new();
    // TGSI has lists of numbers too, and looking through them would double its time.
    if text[..text.len().min(256)].contains(&0) || super::tgsi::recognise(text, None) {
        return Ok(found);
    }
    let mut tokens = tokens(text);
    loop {
        let Some(size) = element_size(tokens.clone()) else {
            // A shader starts its array, so the numbers of any other array are passed over whole.
            if tokens.by_ref().all(|(token, _)| token != Token::Other) {
                return Ok(found);
            }
            continue;
        };
        let mut bytes = Vec::new();
        for (token, offset) in tokens.by_ref().take_while(|&(token, _)| token != Token::Close) {
            match token {
                Token::Comma => {}
                Token::Number(number) if size == 4 || number <= 0xff => {
                    bytes.extend(&number.to_le_bytes()[..size])
                }
                _ => {
                    return Err(error!("this is no element of the shader's array")
                        .at(Place::in_text(text, offset)));
                }
            }
        }
        found.push(bytes);
    }
}
