//! RabbitMQ's patterns are PCRE. This rewrites the parts that `fancy-regex` reads otherwise or not
//! at all: `\Q…\E`, `\<`, `\h`, bytes beyond ASCII, and what in a class would nest or subtract.

/// Leaves what is malformed for the compiler to refuse.
pub(super) fn from_pcre(source: &str) -> String {
    let mut out = String::new();
    let mut rest = source.as_bytes();
    let mut in_class = false;
    while let [byte, after @ ..] = rest {
        rest = match (*byte, after) {
            (b'\\', [b'Q', quoted @ ..]) => {
                let (text, after) = split_at(quoted, br"\E").unwrap_or((quoted, &[]));
                text.iter().for_each(|&byte| push_literal(&mut out, byte));
                after
            }
            (b'\\', [escaped, after @ ..]) => {
                push_escape(&mut out, *escaped);
                // A shorthand such as `\w` cannot start a range.
                let is_set = in_class && b"dDhHsSwW".contains(escaped);
                take_literal(&mut out, after, if is_set { b"-" } else { b"" })
            }
            (b'[', _) if !in_class => {
                in_class = true;
                let members = after.strip_prefix(b"^");
                out.push_str(if members.is_some() { "[^" } else { "[" });
                take_literal(&mut out, members.unwrap_or(after), b"]-")
            }
            (b'[', _) => match split_at(after, b":]").filter(|(name, _)| is_class_name(name)) {
                Some((name, after)) => {
                    out.push_str(&format!("[{}:]", name.escape_ascii()));
                    after
                }
                None => take_literal(&mut out, rest, b"["),
            },
            (b'-', _) if in_class => {
                out.push('-');
                take_literal(&mut out, after, b"-")
            }
            (byte, _) => {
                in_class &= byte != b']';
                if !byte.is_ascii() || in_class && b"&~".contains(&byte) {
                    push_literal(&mut out, byte);
                } else {
                    out.push(byte.into());
                }
                after
            }
        };
    }
    out
}

fn push_escape(out: &mut String, escaped: u8) {
    match escaped {
        b'E' => {}
        b'h' => out.push_str(r"[\t\x20\xa0]"),
        b'H' => out.push_str(r"[^\t\x20\xa0]"),
        _ if escaped.is_ascii_alphanumeric() => out.extend(['\\', escaped.into()]),
        _ => push_literal(out, escaped),
    }
}

fn push_literal(out: &mut String, byte: u8) {
    out.push_str(&format!(r"\x{byte:02x}"));
}

/// Takes the first byte of `text` as a literal, if it is one of `wanted`.
fn take_literal<'a>(out: &mut String, text: &'a [u8], wanted: &[u8]) -> &'a [u8] {
    match text {
        [byte, after @ ..] if wanted.contains(byte) => {
            push_literal(out, *byte);
            after
        }
        _ => text,
    }
}

/// `:alpha` or `:^alpha`, say.
fn is_class_name(text: &[u8]) -> bool {
    matches!(text, [b':', name @ ..] if name.iter().all(|&b| b == b'^' || b.is_ascii_lowercase()))
}

/// What comes before and after the first `mark`.
fn split_at<'a>(text: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = text.windows(mark.len()).position(|window| window == mark)?;
    Some((&text[..at], &text[at + mark.len()..]))
}
