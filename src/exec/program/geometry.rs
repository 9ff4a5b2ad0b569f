//! The formulas of the vector and matrix operations, as SPIR-V and GLSL.std.450 give them.

use super::arithmetic::Slots;
use super::compile::Compiler;
use super::step::{Slot, Span, ZERO};
use crate::error::{Result, bail, ensure};
use crate::ir::{Op, Scalar, TypeDef};

/// A matrix's slots, column by column. A vector is one column.
#[derive(Clone)]
struct Grid {
    slots: Slots,
    rows: usize,
}

impl Grid {
    fn columns(&self) -> impl ExactSizeIterator<Item = &[Slot]> {
        self.slots.chunks_exact(self.rows)
    }

    fn transposed(&self) -> Self {
        let row = |row: usize| self.columns().map(move |column| column[row]);
        Self { slots: (0..self.rows).flat_map(row).collect(), rows: self.columns().len() }
    }

    fn without(&self, column: usize, row: usize) -> Self {
        let kept = |&(at, _): &(usize, &Slot)| at / self.rows != column && at % self.rows != row;
        let slots = self.slots.iter().enumerate().filter(kept).map(|(_, &slot)| slot).collect();
        Self { slots, rows: self.rows - 1 }
    }
}

impl Compiler<'_> {
    fn grid(&mut self, operand: usize) -> Result<Grid> {
        let (span, ty) = (self.arg(operand)?, self.arg_type(operand)?);
        let rows = match self.module.types[ty] {
            TypeDef::Matrix { column, .. } => column.components(),
            _ => ty.components(),
        };
        let fits = (rows..=4 * rows).contains(&(span.len as usize));
        ensure!(fits, "it needs a scalar, vector or matrix");
        Ok(Grid { slots: span.slots().collect(), rows })
    }

    pub fn pairwise(&mut self, op: Op, ty: Scalar, a: &[Slot], b: &[Slot]) -> Result<Slots> {
        self.map(a.iter().zip(b), |this, (&a, &b)| this.calculate(op, ty, [a, b]))
    }

    fn each_by(&mut self, op: Op, ty: Scalar, parts: &[Slot], by: Slot) -> Result<Slots> {
        self.map(parts, |this, &part| this.calculate(op, ty, [part, by]))
    }

    fn dot(&mut self, ty: Scalar, a: &[Slot], b: &[Slot]) -> Result<Slot> {
        let products = self.pairwise(Op::FMul, ty, a, b)?;
        self.fold(Op::FAdd, ty, products)
    }

    fn length(&mut self, ty: Scalar, vector: &[Slot]) -> Result<Slot> {
        let square = self.dot(ty, vector, vector)?;
        self.calculate(Op::Sqrt, ty, [square])
    }

    fn product(&mut self, ty: Scalar, left: &Grid, right: &Grid) -> Result<Slots> {
        let rows = left.transposed();
        let pairs = right.columns().flat_map(|column| rows.columns().map(move |row| (row, column)));
        self.map(pairs, |this, (row, column)| this.dot(ty, row, column))
    }

    fn cofactor(&mut self, ty: Scalar, grid: &Grid, column: usize, row: usize) -> Result<Slot> {
        let minor = self.determinant(ty, &grid.without(column, row))?;
        if (column + row).is_multiple_of(2) {
            Ok(minor)
        } else {
            self.calculate(Op::FNegate, ty, [minor])
        }
    }

    fn determinant(&mut self, ty: Scalar, grid: &Grid) -> Result<Slot> {
        ensure!(
            grid.rows > 0 && grid.slots.len() == grid.rows * grid.rows,
            "it needs a square matrix"
        );
        if grid.rows == 1 {
            return Ok(grid.slots[0]);
        }
        let cofactors = self.map(0..grid.rows, |this, row| this.cofactor(ty, grid, 0, row))?;
        self.dot(ty, &grid.slots, &cofactors)
    }

    pub fn geometry(&mut self, op: Op, ty: Scalar) -> Result<Slots> {
        let a = self.grid(0)?;
        let b = if self.optional(1).is_some() { self.grid(1)? } else { a.clone() };
        let one = |slot| Slots::from_slice(&[slot]);
        match op {
            Op::Transpose => Ok(a.transposed().slots),
            Op::Dot => self.dot(ty, &a.slots, &b.slots).map(one),
            Op::VectorTimesScalar | Op::MatrixTimesScalar => {
                self.each_by(Op::FMul, ty, &a.slots, b.slots[0])
            }
            Op::MatrixTimesVector | Op::MatrixTimesMatrix => self.product(ty, &a, &b),
            Op::VectorTimesMatrix => self.product(ty, &a.transposed(), &b),
            Op::OuterProduct => self.product(ty, &a, &b.transposed()),
            Op::Determinant => self.determinant(ty, &a).map(one),
            Op::MatrixInverse => {
                let determinant = self.determinant(ty, &a)?;
                let adjugate = self.map(0..a.slots.len(), |this, at| {
                    this.cofactor(ty, &a, at % a.rows, at / a.rows)
                })?;
                self.each_by(Op::FDiv, ty, &adjugate, determinant)
            }
            Op::Length => self.length(ty, &a.slots).map(one),
            Op::Distance => {
                let difference = self.pairwise(Op::FSub, ty, &a.slots, &b.slots)?;
                self.length(ty, &difference).map(one)
            }
            Op::Normalize => {
                let length = self.length(ty, &a.slots)?;
                self.each_by(Op::FDiv, ty, &a.slots, length)
            }
            Op::Cross => self.cross(ty),
            Op::FaceForward => {
                let reference = self.grid(2)?;
                let facing = self.dot(ty, &reference.slots, &b.slots)?;
                let towards = self.calculate(Op::FOrdLessThan, ty, [facing, ZERO])?;
                self.map(a.slots, |this, part| {
                    let flipped = this.calculate(Op::FNegate, ty, [part])?;
                    this.choose(towards, part, flipped)
                })
            }
            Op::Reflect => {
                let cosine = self.dot(ty, &b.slots, &a.slots)?;
                let twice = self.calculate(Op::FAdd, ty, [cosine, cosine])?;
                let along = self.each_by(Op::FMul, ty, &b.slots, twice)?;
                self.pairwise(Op::FSub, ty, &a.slots, &along)
            }
            Op::Refract => self.refract(ty, &a.slots, &b.slots),
            _ => bail!("the interpreter lacks it"),
        }
    }

    fn cross(&mut self, ty: Scalar) -> Result<Slots> {
        let (a, b) = (self.sized_arg(0, 3)?, self.sized_arg(1, 3)?);
        let turned = |vector: Span, by: u32| [0, 1, 2].map(|at| vector.at((at + by) % 3));
        let left = self.pairwise(Op::FMul, ty, &turned(a, 1), &turned(b, 2))?;
        let right = self.pairwise(Op::FMul, ty, &turned(a, 2), &turned(b, 1))?;
        self.pairwise(Op::FSub, ty, &left, &right)
    }

    fn refract(&mut self, ty: Scalar, incident: &[Slot], normal: &[Slot]) -> Result<Slots> {
        let (eta, one) = (self.single_arg(2)?, self.float(ty, 1.0)?);
        let eta = self.convert(Op::FConvert, ty, self.arg_scalar(2)?, eta)?;
        let cosine = self.dot(ty, normal, incident)?;
        let cosine_squared = self.calculate(Op::FMul, ty, [cosine, cosine])?;
        let sine_squared = self.calculate(Op::FSub, ty, [one, cosine_squared])?;
        let bent = self.fold(Op::FMul, ty, [eta, eta, sine_squared])?;
        let k = self.calculate(Op::FSub, ty, [one, bent])?;
        let reflected = self.calculate(Op::FOrdLessThan, ty, [k, ZERO])?;
        let root = self.calculate(Op::Sqrt, ty, [k])?;
        let scaled_cosine = self.calculate(Op::FMul, ty, [eta, cosine])?;
        let depth = self.calculate(Op::FAdd, ty, [scaled_cosine, root])?;
        let onward = self.each_by(Op::FMul, ty, incident, eta)?;
        let inward = self.each_by(Op::FMul, ty, normal, depth)?;
        let refracted = self.pairwise(Op::FSub, ty, &onward, &inward)?;
        self.map(refracted, |this, part| this.choose(reflected, ZERO, part))
    }
}
