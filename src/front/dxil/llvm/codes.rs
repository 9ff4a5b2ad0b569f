//! The ids of LLVM 3.7's blocks and the codes of their records.

use super::record::Texts;

macro_rules! codes {
    ($($module:ident $id:literal $title:literal { $($name:ident $code:literal)* })*) => {
        $(pub mod $module {
            pub const BLOCK: u32 = $id;
            $(pub const $name: u32 = $code;)*
        })*

        pub fn block_name(block: u32) -> Option<&'static str> {
            match block {
                $($module::BLOCK => Some($title),)*
                _ => None,
            }
        }

        pub fn record_name(block: u32, code: u32) -> Option<&'static str> {
            match (block, code) {
                $($(($module::BLOCK, $module::$name) => Some(stringify!($name)),)*)*
                _ => None,
            }
        }
    };
}

codes! {
    information 0 "BLOCKINFO" {}
    module 8 "MODULE" { VERSION 1 TRIPLE 2 DATALAYOUT 3 GLOBALVAR 7 FUNCTION 8 ALIAS_OLD 9 ALIAS 14 }
    attributes 9 "PARAMATTR" { ENTRY 2 }
    attribute_groups 10 "PARAMATTR_GROUP" { ENTRY 3 }
    constants 11 "CONSTANTS" {
        SETTYPE 1 NULL 2 UNDEF 3 INTEGER 4 FLOAT 6 AGGREGATE 7 STRING 8 CSTRING 9 CE_BINOP 10
        CE_CAST 11 CE_GEP 12 CE_SELECT 13 CE_CMP 17 CE_INBOUNDS_GEP 20 DATA 22
    }
    function 12 "FUNCTION" {
        DECLAREBLOCKS 1 BINOP 2 CAST 3 EXTRACTELT 6 INSERTELT 7 SHUFFLEVEC 8 RET 10 BR 11 SWITCH 12
        INVOKE 13 UNREACHABLE 15 PHI 16 ALLOCA 19 LOAD 20 VAARG 23 EXTRACTVAL 26 INSERTVAL 27 CMP2 28
        VSELECT 29 INDIRECTBR 31 DEBUG_LOC_AGAIN 33 CALL 34 DEBUG_LOC 35 FENCE 36 ATOMICRMW 38
        RESUME 39 LOADATOMIC 41 GEP 43 STORE 44 STOREATOMIC 45 CMPXCHG 46 LANDINGPAD 47
    }
    symbols 14 "VALUE_SYMTAB" { ENTRY 1 BBENTRY 2 }
    metadata 15 "METADATA" {
        STRING 1 VALUE 2 NODE 3 NAME 4 DISTINCT_NODE 5 KIND 6 NAMED_NODE 10 FILE 16 SUBPROGRAM 21
        LEXICAL_BLOCK 22 LEXICAL_BLOCK_FILE 23
    }
    attachments 16 "METADATA_ATTACHMENT" { ATTACHMENT 11 }
    types 17 "TYPE" {
        NUMENTRY 1 VOID 2 FLOAT 3 DOUBLE 4 LABEL 5 OPAQUE 6 INTEGER 7 POINTER 8 HALF 10 ARRAY 11
        VECTOR 12 METADATA 16 STRUCT_ANON 18 STRUCT_NAME 19 STRUCT_NAMED 20 FUNCTION 21
    }
}

/// The records of a block that are read as text.
pub(super) fn texts(block: u32) -> Texts {
    match block {
        types::BLOCK => Texts { codes: 1 << types::STRUCT_NAME, first: 0 },
        metadata::BLOCK => Texts { codes: 1 << metadata::STRING | 1 << metadata::NAME, first: 0 },
        symbols::BLOCK => Texts { codes: u32::MAX, first: 1 },
        _ => Texts::default(),
    }
}
