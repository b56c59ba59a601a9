//! The packages `math` and `math/bits`.

use num_bigint::{BigInt, BigUint};
use num_traits::{Signed, ToPrimitive};

use super::*;
use crate::cue::decimal::{Decimal, PRECISION, Rounding};
use crate::cue::limits::DIGITS;

const ONE: &[Kinds] = &[NUMBER];

pub static PACKAGE: Package = Package {
    path: "math",
    constants: &[
        ("E", Constant::Float("2.71828182845904523536028747135266249775724709369995957496696763")),
        (
            "Ln10",
            Constant::Float("2.3025850929940456840179914546843642076011014886287729760333278"),
        ),
        (
            "Ln2",
            Constant::Float("0.693147180559945309417232121458176568075500134360255254120680009"),
        ),
        (
            "Phi",
            Constant::Float("1.61803398874989484820458683436563811772030917980576286213544861"),
        ),
        ("Pi", Constant::Float("3.14159265358979323846264338327950288419716939937510582097494459")),
        (
            "Sqrt2",
            Constant::Float("1.41421356237309504880168872420969807856967187537694807317667974"),
        ),
    ],
    functions: &[
        function("math.Abs", ONE, |call| {
            call.decimal_result(&Decimal { negative: false, ..call.decimal(call.argument(0))? })
        }),
        function("math.Ceil", ONE, |call| round(call, Rounding::Ceiling)),
        function("math.Floor", ONE, |call| round(call, Rounding::Floor)),
        predicate("math.MultipleOf", &[NUMBER, NUMBER], |call| {
            let quotient = call.decimal(call.argument(0))?.over(&call.decimal(call.argument(1))?);
            truth(quotient.ok_or_else(|| call.division_by_zero())?.whole().is_some())
        }),
        function("math.Pow", &[NUMBER, NUMBER], pow),
        function("math.Pow10", &[INT], |call| {
            call.decimal_result(&Decimal { exponent: call.int(0)?, ..Decimal::from(1) })
        }),
        function("math.Round", ONE, |call| round(call, Rounding::HalfUp)),
        function("math.RoundToEven", ONE, |call| round(call, Rounding::HalfEven)),
        function("math.Sqrt", ONE, |call| call.binary_float_result(call.binary_float(0)?.sqrt())),
        function("math.Trunc", ONE, |call| round(call, Rounding::TowardZero)),
    ],
};

pub static BITS: Package = Package {
    path: "math/bits",
    constants: &[],
    functions: &[
        function("bits.And", &[INT, INT], |call| bitwise(call, |left, right| left & right)),
        function("bits.At", &[INT, INT], |call| {
            Ok(Value::Int(call.big(0)?.bit(call.count(1)? as u64).into()))
        }),
        function("bits.Clear", &[INT, INT], |call| bitwise(call, |left, right| left & !right)),
        function("bits.Len", &[INT], |call| Ok(Value::count(call.big(0)?.bits() as usize))),
        function("bits.Lsh", &[INT, INT], |call| match call.count(1)? {
            shift if shift > 4 * DIGITS => Err(call.too_many_digits()),
            shift => call.integer_value(call.big(0)? << shift),
        }),
        function("bits.OnesCount", &[INT], |call| {
            Ok(Value::count(call.big(0)?.magnitude().count_ones() as usize))
        }),
        function("bits.Or", &[INT, INT], |call| bitwise(call, |left, right| left | right)),
        function("bits.Rsh", &[INT, INT], |call| {
            call.integer_value(call.big(0)? >> call.count(1)?)
        }),
        function("bits.Xor", &[INT, INT], |call| bitwise(call, |left, right| left ^ right)),
    ],
};

impl<'a> Call<'_, 'a> {
    pub(super) fn big(&self, index: usize) -> Eval<'a, BigInt> {
        self.big_integer(self.argument(index))
    }

    /// A function's decimal result is an integer whenever it is whole.
    pub(super) fn decimal_result(&self, number: &Decimal) -> Returned<'a> {
        self.afford(number)?;
        number
            .whole()
            .map_or_else(|| self.number(number, Kinds::FLOAT), |whole| self.integer_value(whole))
    }

    pub(super) fn binary_float(&self, index: usize) -> Eval<'a, f64> {
        let float = self.decimal(self.argument(index))?.to_string().parse().ok();
        float
            .filter(|float: &f64| float.is_finite())
            .ok_or_else(|| self.failure("the number is out of range"))
    }

    /// With the fewest digits that read back as the same float.
    pub(super) fn binary_float_result(&self, float: f64) -> Returned<'a> {
        let number = Decimal::parse(&format!("{float:e}"));
        self.number(
            &number.ok_or_else(|| self.failure("the result is not a finite number"))?,
            Kinds::FLOAT,
        )
    }
}

fn round<'a>(call: &Call<'_, 'a>, rounding: Rounding) -> Returned<'a> {
    call.integer_value(call.decimal(call.argument(0))?.to_integer(rounding))
}

fn bitwise<'a>(call: &Call<'_, 'a>, combine: fn(BigInt, BigInt) -> BigInt) -> Returned<'a> {
    call.integer_value(combine(call.big(0)?, call.big(1)?))
}

fn pow<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let base = call.decimal(call.argument(0))?;
    let power = call.decimal(call.argument(1))?;
    if power.to_string() == "0.5" && !base.negative {
        return call.decimal_result(&square_root(&base));
    }
    let power = power.whole().ok_or_else(|| call.unsupported("powers that are not whole"))?;
    if base.is_zero() && !power.is_positive() {
        return Err(call.failure("zero has only positive powers"));
    }
    let times = power.abs().to_u32().filter(|&times| times as usize * base.digits() <= 2 * DIGITS);
    let times = times.ok_or_else(|| call.too_many_digits())?;
    call.spend(times as usize * base.digits())?;
    let exact = Decimal {
        negative: base.negative && times % 2 == 1,
        coefficient: base.coefficient.pow(times),
        exponent: base.exponent * i64::from(times),
    };
    let result = if power.is_negative() {
        Decimal::from(1).padded_quotient(&exact)
    } else {
        exact.rounded()
    };
    call.decimal_result(&result)
}

fn square_root(number: &Decimal) -> Decimal {
    let padding = 2 * (PRECISION as u32 + 2) + u32::from(number.exponent % 2 != 0);
    let coefficient = (&number.coefficient * BigUint::from(10u8).pow(padding)).sqrt();
    Decimal { negative: false, coefficient, exponent: (number.exponent - i64::from(padding)) / 2 }
        .rounded()
}
