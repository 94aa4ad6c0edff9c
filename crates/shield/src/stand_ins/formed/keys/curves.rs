//! Works out the public point of a key on one of the common curves of SEC 2.

use num_bigint::BigUint;

/// A curve `y² = x³ + ax + b` over a prime field. Its numbers are in hexadecimal.
pub(super) struct Curve {
    /// Its object identifier in DER.
    pub(super) id: &'static [u8],
    pub(super) ssh_name: Option<&'static [u8]>,
    /// How many bytes a scalar or a coordinate has.
    pub(super) length: usize,
    minus_a: u8,
    prime: &'static str,
    /// The generator.
    x: &'static str,
    y: &'static str,
}

pub(super) static CURVES: [Curve; 4] = [
    // prime256v1
    Curve {
        id: &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07],
        ssh_name: Some(b"nistp256"),
        length: 32,
        minus_a: 3,
        prime: "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff",
        x: "6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296",
        y: "4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5",
    },
    // secp384r1
    Curve {
        id: &[0x2b, 0x81, 0x04, 0x00, 0x22],
        ssh_name: Some(b"nistp384"),
        length: 48,
        minus_a: 3,
        prime: "fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffe\
            ffffffff0000000000000000ffffffff",
        x: "aa87ca22be8b05378eb1c71ef320ad746e1d3b628ba79b9859f741e082542a38\
            5502f25dbf55296c3a545e3872760ab7",
        y: "3617de4a96262c6f5d9e98bf9292dc29f8f41dbd289a147ce9da3113b5f0b8c0\
            0a60b1ce1d7e819d7a431d7c90ea0e5f",
    },
    // secp521r1
    Curve {
        id: &[0x2b, 0x81, 0x04, 0x00, 0x23],
        ssh_name: Some(b"nistp521"),
        length: 66,
        minus_a: 3,
        prime: "01ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff\
            ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff",
        x: "00c6858e06b70404e9cd9e3ecb662395b4429c648139053fb521f828af606b4d3d\
            baa14b5e77efe75928fe1dc127a2ffa8de3348b3c1856a429bf97e7e31c2e5bd66",
        y: "011839296a789a3bc0045c8a5fb42c7d1bd998f54449579b446817afbd17273e66\
            2c97ee72995ef42640c550b9013fad0761353c7086a272c24088be94769fd16650",
    },
    // secp256k1
    Curve {
        id: &[0x2b, 0x81, 0x04, 0x00, 0x0a],
        ssh_name: None,
        length: 32,
        minus_a: 0,
        prime: "fffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f",
        x: "79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798",
        y: "483ada7726a3c4655da4fbfc0e1108a8fd17b448a68554199c47d08ffb10d4b8",
    },
];

/// The point `(x/z², y/z³)`, which spares a division at each step.
struct Point {
    x: BigUint,
    y: BigUint,
    z: BigUint,
}

impl Curve {
    /// Returns a private scalar. With 1 as its first byte, it is below the order of each curve.
    pub(super) fn scalar(&self, noise: &mut impl Iterator<Item = u8>) -> Vec<u8> {
        let mut scalar = Vec::from_iter(noise.take(self.length));
        scalar[0] = 1;
        scalar[1] &= 0x7f;
        scalar
    }

    /// Returns `scalar` times the generator, as an uncompressed point of SEC 1.
    pub(super) fn public_point(&self, scalar: &[u8]) -> Option<Vec<u8>> {
        let prime = &parse(self.prime)?;
        let generator_x = parse(self.x)?;
        let generator_y = parse(self.y)?;
        let scalar = BigUint::from_bytes_be(scalar);

        let mut point = Point {
            x: generator_x.clone(),
            y: generator_y.clone(),
            z: 1u8.into(),
        };
        for bit in (0..scalar.bits().checked_sub(1)?).rev() {
            point = point.doubled(self.minus_a, prime);
            if scalar.bit(bit) {
                point = point.plus(&generator_x, &generator_y, prime);
            }
        }

        let inverse = point.z.modinv(prime)?;
        let x = point.x * inverse.pow(2) % prime;
        let y = point.y * inverse.pow(3) % prime;
        let mut bytes = vec![4];
        for coordinate in [x.to_bytes_be(), y.to_bytes_be()] {
            bytes.resize(bytes.len() + self.length - coordinate.len(), 0);
            bytes.extend(coordinate);
        }
        Some(bytes)
    }
}

impl Point {
    fn doubled(&self, minus_a: u8, prime: &BigUint) -> Self {
        let z_squared = &self.z * &self.z % prime;
        let y_squared = &self.y * &self.y % prime;
        let slope = minus(
            &self.x * &self.x * 3u8,
            &z_squared * &z_squared * minus_a,
            prime,
        );
        let scaled_x = &self.x * &y_squared * 4u8 % prime;

        let x = minus(&slope * &slope, &scaled_x * 2u8, prime);
        let y = minus(
            slope * (scaled_x + prime - &x),
            &y_squared * &y_squared * 8u8,
            prime,
        );
        let z = &self.y * &self.z * 2u8 % prime;
        Self { x, y, z }
    }

    /// Adds a point that is neither this one nor its inverse.
    fn plus(&self, other_x: &BigUint, other_y: &BigUint, prime: &BigUint) -> Self {
        let z_squared = &self.z * &self.z % prime;
        let run = minus(other_x * &z_squared, self.x.clone(), prime);
        let rise = minus(other_y * z_squared * &self.z, self.y.clone(), prime);
        let run_squared = &run * &run % prime;
        let run_cubed = &run_squared * &run % prime;
        let scaled_x = &self.x * run_squared % prime;

        let x = minus(&rise * &rise, &run_cubed + &scaled_x * 2u8, prime);
        let y = minus(rise * (scaled_x + prime - &x), &self.y * run_cubed, prime);
        let z = &self.z * run % prime;
        Self { x, y, z }
    }
}

fn minus(left: BigUint, right: BigUint, prime: &BigUint) -> BigUint {
    (left + prime - right % prime) % prime
}

fn parse(hex: &str) -> Option<BigUint> {
    BigUint::parse_bytes(hex.as_bytes(), 16)
}
