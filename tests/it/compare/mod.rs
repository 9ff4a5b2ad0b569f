//! Tests of `compare`.

mod alarms;
mod command;
mod faults;

use shaderscope::front::{self, Shader};
use shaderscope::ir::Module;
use shaderscope::triage::compare::{Comparison, Request, Side, compare};
use shaderscope::triage::pairing::Hints;
use shaderscope::{Options, Profile};

use crate::support::{assemble, read, snapshot};

/// A file at `lift`.
struct Lifted {
    shader: Box<dyn Shader>,
    module: Module,
}

impl Lifted {
    fn new(bytes: &[u8]) -> Self {
        let options = &Options::default();
        let module = snapshot(bytes, options, "lift").unwrap().module;
        Self { shader: front::decode(bytes, None, options).unwrap(), module }
    }

    fn of_words(words: &[u32]) -> Self {
        Self::new(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    /// The compute shader of the test data with this body. Its decorations may stand among it.
    fn compute(body: &str) -> Self {
        let (decorations, code): (Vec<_>, Vec<_>) =
            body.lines().partition(|line| line.contains("OpDecorate"));
        let text = String::from_utf8(read("tests/data/compare/compute.spvasm")).unwrap();
        let text = text.replace("; DECORATIONS", &decorations.join("\n"));
        Self::of_words(&assemble(&text.replace("\n; BODY", &format!("\n{}", code.join("\n")))))
    }

    fn side(&self) -> Side<'_> {
        Side { shader: &*self.shader, module: &self.module }
    }

    /// With a request that `change` may have altered.
    fn compare_as<'a>(
        &self,
        other: &Self,
        change: impl FnOnce(Request<'a>) -> Request<'a>,
    ) -> Comparison {
        static PROFILE: std::sync::LazyLock<Profile> = std::sync::LazyLock::new(Profile::default);
        let (root_signature, source_path, other_path) = (None, None, None);
        let hints =
            Hints { binds: &[], root_signature, source_path, other_path, profile: &PROFILE };
        compare(
            self.side(),
            other.side(),
            &change(Request { tries: Some(24), ..Request::new(hints) }),
        )
    }

    fn compare(&self, other: &Self) -> Comparison {
        self.compare_as(other, |request| request)
    }
}
