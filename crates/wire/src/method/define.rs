/// Generates `Method` and its codec from one entry per method:
///
/// ```text
/// (class, method) "name" [reserved kinds] Variant { field: kind, .. } [reserved kinds];
/// ```
///
/// Reserved fields are skipped when read and written as zero or empty. `decode` and `encode` are
/// each compiled twice, once with only the hot methods and once with only the others.
macro_rules! define_methods {
    ($(
        ($class:literal, $method:literal) $name:literal
        $([$($before:ident),+])? $variant:ident $({ $($field:ident: $kind:ident),+ $(,)? })?
        $([$($after:ident),+])?;
    )+) => {
        /// A method and its arguments, borrowed from a frame or from the sender.
        ///
        /// The names in a publish, deliver, get-ok or return are bytes, so that no message pays for
        /// a UTF-8 check.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Method<'a> {$(
            #[doc = concat!("`", $name, "`")]
            $variant $({ $($field: field_type!($kind, 'a)),+ })?,
        )+}

        impl<'a> Method<'a> {
            #[inline(always)]
            pub const fn id(&self) -> MethodId {
                match self {
                    $(Self::$variant { .. } => MethodId { class: $class, method: $method },)+
                }
            }

            /// The name in the specification, such as `queue.declare`.
            pub const fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $name,)+
                }
            }

            #[inline(always)]
            pub(super) fn decode<const HOT: bool>(
                id: MethodId,
                arguments: Reader<'a>,
            ) -> Result<Self, DecodeError> {
                let mut reader = FieldReader::new(arguments);
                let method = match (id.class, id.method) {
                    $(($class, $method)
                        if const { MethodId { class: $class, method: $method }.is_hot() == HOT } =>
                    {
                        $($(reader.$before()?;)+)?
                        let method = Self::$variant $({ $($field: reader.$kind()?),+ })?;
                        $($(reader.$after()?;)+)?
                        method
                    })+
                    (class, method) => return Err(DecodeError::UnknownMethod { class, method }),
                };
                reader.finish()?;
                Ok(method)
            }

            #[inline(always)]
            pub(super) fn encode<const HOT: bool>(&self, out: &mut Vec<u8>) {
                let mut writer = FieldWriter::new(out);
                match *self {$(
                    Self::$variant $({ $($field),+ })? => {
                        if const { MethodId { class: $class, method: $method }.is_hot() == HOT } {
                            writer.u32($class << 16 | $method);
                            $($(writer.$before(Default::default());)+)?
                            $($(writer.$kind($field);)+)?
                            $($(writer.$after(Default::default());)+)?
                        }
                    }
                )+}
            }
        }
    };
}
pub(super) use define_methods;
