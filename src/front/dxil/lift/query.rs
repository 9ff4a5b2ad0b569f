//! Ray queries. The integer that stands for one is its place among those of the module.

use rspirv::spirv::{self, StorageClass};

use super::super::opcode::Opcode;
use super::ray::{FLOAT, Form, POINT, WORD};
use super::{Lifted, Lifter};
use crate::error::{Result, bail};
use crate::front::common::memory::guarded_index;
use crate::ir::{Op, Type, TypeDef, Value};

#[derive(Debug, Default)]
pub struct Queries {
    /// The local variable of each allocation, as it was lifted last.
    variables: Vec<Option<Value>>,
    /// Where code chooses between queries: an array of them all, and one of their flags.
    arrays: Option<[Value; 2]>,
}

/// What an operation reads of a ray query; for an intersection, whether it is the committed one.
fn query_value(opcode: Opcode) -> Option<(Op, Form, Option<bool>)> {
    use Opcode::*;
    let (op, form) = match opcode {
        RayQuery_RayFlags => return Some((Op::RayQueryGetRayFlagsKHR, WORD, None)),
        RayQuery_RayTMin => return Some((Op::RayQueryGetRayTMinKHR, FLOAT, None)),
        RayQuery_WorldRayOrigin => return Some((Op::RayQueryGetWorldRayOriginKHR, POINT, None)),
        RayQuery_WorldRayDirection => {
            return Some((Op::RayQueryGetWorldRayDirectionKHR, POINT, None));
        }
        RayQuery_CandidateType | RayQuery_CommittedStatus => {
            (Op::RayQueryGetIntersectionTypeKHR, WORD)
        }
        RayQuery_CandidateObjectToWorld3x4 | RayQuery_CommittedObjectToWorld3x4 => {
            (Op::RayQueryGetIntersectionObjectToWorldKHR, Form::Transform)
        }
        RayQuery_CandidateWorldToObject3x4 | RayQuery_CommittedWorldToObject3x4 => {
            (Op::RayQueryGetIntersectionWorldToObjectKHR, Form::Transform)
        }
        RayQuery_CandidateTriangleFrontFace | RayQuery_CommittedTriangleFrontFace => {
            (Op::RayQueryGetIntersectionFrontFaceKHR, Form::Plain(Type::BOOL))
        }
        RayQuery_CandidateTriangleBarycentrics | RayQuery_CommittedTriangleBarycentrics => {
            (Op::RayQueryGetIntersectionBarycentricsKHR, Form::Plain(Type::F32.vector(2)))
        }
        RayQuery_CandidateTriangleRayT | RayQuery_CommittedRayT => {
            (Op::RayQueryGetIntersectionTKHR, FLOAT)
        }
        // What Direct3D calls an instance's index is Vulkan's id, and its id is the custom index.
        RayQuery_CandidateInstanceIndex | RayQuery_CommittedInstanceIndex => {
            (Op::RayQueryGetIntersectionInstanceIdKHR, WORD)
        }
        RayQuery_CandidateInstanceID | RayQuery_CommittedInstanceID => {
            (Op::RayQueryGetIntersectionInstanceCustomIndexKHR, WORD)
        }
        RayQuery_CandidateGeometryIndex | RayQuery_CommittedGeometryIndex => {
            (Op::RayQueryGetIntersectionGeometryIndexKHR, WORD)
        }
        RayQuery_CandidatePrimitiveIndex | RayQuery_CommittedPrimitiveIndex => {
            (Op::RayQueryGetIntersectionPrimitiveIndexKHR, WORD)
        }
        RayQuery_CandidateObjectRayOrigin | RayQuery_CommittedObjectRayOrigin => {
            (Op::RayQueryGetIntersectionObjectRayOriginKHR, POINT)
        }
        RayQuery_CandidateObjectRayDirection | RayQuery_CommittedObjectRayDirection => {
            (Op::RayQueryGetIntersectionObjectRayDirectionKHR, POINT)
        }
        RayQuery_CandidateInstanceContributionToHitGroupIndex
        | RayQuery_CommittedInstanceContributionToHitGroupIndex => {
            (Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR, WORD)
        }
        _ => return None,
    };
    Some((op, form, Some(opcode.name().starts_with("RayQuery_Committed"))))
}

impl Lifter<'_, '_> {
    pub(super) fn allocate_query(&mut self) -> Result<Value> {
        let (all, result) = (&self.survey.queries, self.instruction.and_then(|it| it.result));
        let Ok(index) = all.binary_search_by_key(&result, |query| Some(query.0)) else {
            bail!("its flags are not a constant")
        };
        let b = &mut self.b;
        let ty = b.types.intern(TypeDef::Opaque(spirv::Op::TypeRayQueryKHR, Vec::new()));
        if !self.survey.chooses_queries {
            self.queries.variables.resize(all.len(), None);
            self.queries.variables[index] = Some(b.variable(StorageClass::Function, ty, None));
        } else if self.queries.arrays.is_none() {
            let [queries, words] = [ty, Type::U32].map(|ty| b.array_type(ty, all.len() as u32));
            let flags: Vec<_> = all.iter().map(|query| b.u32(query.1)).collect();
            let flags = b.constant_composite(words, &flags);
            let arrays = [(queries, None), (words, Some(flags))];
            self.queries.arrays =
                Some(arrays.map(|(ty, initial)| b.variable(StorageClass::Private, ty, initial)));
        }
        Ok(b.u32(index as u32))
    }

    /// A pointer to the query that the first argument stands for, and its index.
    fn query(&mut self) -> Result<(Value, Value)> {
        let index = self.word(0)?;
        if let Some([queries, _]) = self.queries.arrays {
            let index = guarded_index(&mut self.b, index, self.survey.queries.len() as u32 - 1);
            return Ok((self.b.chain(queries, &[index]), index));
        }
        let known =
            self.b.constant_bits(index).and_then(|it| *self.queries.variables.get(it as usize)?);
        let Some(variable) = known else { bail!("its first argument is not a ray query") };
        Ok((variable, index))
    }

    /// The flags that a query was allocated with.
    fn fixed_flags(&mut self, index: Value) -> Value {
        match (self.b.constant_bits(index), self.queries.arrays) {
            (None, Some([_, flags])) => {
                let pointer = self.b.chain(flags, &[index]);
                self.b.load(pointer)
            }
            (index, _) => self.b.u32(self.survey.queries[index.unwrap_or(0) as usize].1),
        }
    }

    pub(super) fn ray_query(&mut self, opcode: Opcode) -> Result<Lifted> {
        let (query, index) = self.query()?;
        let value = match opcode {
            _ if let Some((op, form, committed)) = query_value(opcode) => {
                let (ty, which) = (self.form_type(form), committed.map(|it| self.b.u32(it.into())));
                let whole =
                    self.b.op_n(op, ty, &[query, which.unwrap_or(query)][..1 + which.iter().len()]);
                self.chosen_part(whole, form, 1)?
            }
            Opcode::RayQuery_TraceRayInline => self.start_query(query, index)?,
            Opcode::RayQuery_Proceed => self.b.op(Op::RayQueryProceedKHR, Type::BOOL, [query]),
            Opcode::RayQuery_Abort => self.b.op(Op::RayQueryTerminateKHR, Type::VOID, [query]),
            Opcode::RayQuery_CommitNonOpaqueTriangleHit => {
                self.b.op(Op::RayQueryConfirmIntersectionKHR, Type::VOID, [query])
            }
            Opcode::RayQuery_CommitProceduralPrimitiveHit => {
                let distance = self.float(1)?;
                self.b.op(Op::RayQueryGenerateIntersectionKHR, Type::VOID, [query, distance])
            }
            _ => {
                let opaque = self.b.op(
                    Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR,
                    Type::BOOL,
                    [query],
                );
                self.b.apply(Op::LogicalNot, [opaque])
            }
        };
        Ok(value.into())
    }

    fn start_query(&mut self, query: Value, index: Value) -> Result<Value> {
        let (scene, [flags, mask]) = (self.scene(1)?, self.several(2, Type::U32)?);
        let fixed = self.fixed_flags(index);
        let flags = match [flags, fixed].map(|part| self.b.constant_bits(part)) {
            [Some(given), Some(fixed)] => self.b.constant(Type::U32, given | fixed),
            _ => self.b.apply(Op::BitwiseOr, [flags, fixed]),
        };
        self.announce_flags(flags);
        let [origin, near, direction, far] = self.ray(4)?;
        let all = [query, scene, flags, mask, origin, near, direction, far];
        Ok(self.b.op(Op::RayQueryInitializeKHR, Type::VOID, all))
    }
}
