/* Berth behind Eigen's interface for sparse solvers. It needs Eigen 3.4 or later, and the library
 * libberth-sparse.
 *
 *     berth::SparseLDLT<Eigen::SparseMatrix<double>> solver(A);
 *     Eigen::VectorXd x = solver.solve(b);
 *     if (solver.info() != Eigen::Success) std::cerr << solver.lastErrorMessage();
 */
#ifndef BERTH_EIGEN_HPP
#define BERTH_EIGEN_HPP

#include <berth/sparse.h>

#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>

namespace berth {

/* With `UpLo` of Eigen::Lower or Eigen::Upper, the matrix is self-adjoint and only that triangle is
 * read. With both, Berth chooses LDLᵀ, LU, a triangular solve or least squares. */
template <typename MatrixType_, int UpLo = Eigen::Lower | Eigen::Upper>
class Solver : public Eigen::SparseSolverBase<Solver<MatrixType_, UpLo>> {
    using Base = Eigen::SparseSolverBase<Solver>;

  public:
    using MatrixType = MatrixType_;
    using Scalar = typename MatrixType::Scalar;
    using RealScalar = typename MatrixType::RealScalar;
    using StorageIndex = typename MatrixType::StorageIndex;
    enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic };

    static_assert(std::is_same<RealScalar, double>::value || std::is_same<RealScalar, float>::value,
                  "Berth takes doubles, floats and their complex forms");
    static_assert(sizeof(StorageIndex) == 4 || sizeof(StorageIndex) == 8,
                  "Berth takes indices of 32 or 64 bits");

    Solver() {
        m_options.size = sizeof m_options;
    }

    template <typename Matrix> explicit Solver(const Eigen::EigenBase<Matrix> &matrix) : Solver() {
        compute(matrix.derived());
    }

    /* They take effect at the next analysis. */
    berth_options &options() {
        return m_options;
    }

    /* For the C calls. It is null until an analysis has succeeded. */
    berth_solver *handle() const {
        return m_solver.get();
    }

    template <typename Matrix> Solver &analyzePattern(const Matrix &matrix) {
        take(matrix);
        analyse();
        return *this;
    }

    /* A matrix whose stored pattern differs is analysed afresh. */
    template <typename Matrix> Solver &factorize(const Matrix &matrix) {
        if ((take(matrix) && m_solver) || analyse()) {
            factor();
        }
        return *this;
    }

    template <typename Matrix> Solver &compute(const Matrix &matrix) {
        m_solver.reset();
        return factorize(matrix);
    }

    /* Of the last call, a solve included. A singular matrix is a NumericalIssue. */
    Eigen::ComputationInfo info() const {
        switch (m_error.status) {
        case BERTH_OK:
            return Eigen::Success;
        case BERTH_FAILED_PIVOT:
        case BERTH_SINGULAR:
        case BERTH_INACCURATE:
            return Eigen::NumericalIssue;
        case BERTH_NOT_CONVERGED:
            return Eigen::NoConvergence;
        default:
            return Eigen::InvalidInput;
        }
    }

    std::string lastErrorMessage() const {
        return m_error.status ? m_error.message : "";
    }

    Eigen::Index rows() const {
        return m_matrix.rows();
    }

    Eigen::Index cols() const {
        return m_matrix.cols();
    }

    berth_statistics statistics() const {
        berth_statistics result{};
        result.size = sizeof result;
        berth_read_statistics(handle(), &result, nullptr);
        return result;
    }

    /* These three give NaN after a failure. */
    RealScalar logAbsDeterminant() const {
        return RealScalar(findDeterminant().logarithm);
    }

    Scalar signDeterminant() const {
        const berth_determinant found = findDeterminant();
        Scalar sign(static_cast<RealScalar>(found.sign[0]));
        if (isComplex) {
            reinterpret_cast<RealScalar *>(&sign)[isComplex] = RealScalar(found.sign[1]);
        }
        return sign;
    }

    Scalar determinant() const {
        return signDeterminant() * std::exp(logAbsDeterminant());
    }

    class Transposed : public Eigen::SparseSolverBase<Transposed> {
      public:
        using Scalar = typename Solver::Scalar;
        using StorageIndex = typename Solver::StorageIndex;
        enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic };

        Transposed(const Solver &solver, bool conjugates) : m_of(solver), m_conjugates(conjugates) {
            this->m_isInitialized = solver.m_isInitialized;
        }

        Transposed(const Transposed &other) : Transposed(other.m_of, other.m_conjugates) {
        }

        Eigen::Index rows() const {
            return m_of.cols();
        }

        Eigen::Index cols() const {
            return m_of.rows();
        }

        using Eigen::SparseSolverBase<Transposed>::_solve_impl;
        template <typename B, typename X>
        void _solve_impl(const Eigen::MatrixBase<B> &b, Eigen::MatrixBase<X> &x) const {
            x = m_of.solveDense(b, true, m_conjugates);
        }

      private:
        const Solver &m_of;
        bool m_conjugates;
    };

    /* As in `solver.transpose().solve(b)`. */
    Transposed transpose() const {
        return Transposed(*this, false);
    }

    Transposed adjoint() const {
        return Transposed(*this, true);
    }

    using Base::_solve_impl;
    template <typename B, typename X>
    void _solve_impl(const Eigen::MatrixBase<B> &b, Eigen::MatrixBase<X> &x) const {
        x = solveDense(b, false, false);
    }

  private:
    using Dense = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
    using Stored =
        Eigen::SparseMatrix<Scalar, MatrixType::IsRowMajor ? Eigen::RowMajor : 0, StorageIndex>;
    static constexpr bool isComplex = Eigen::NumTraits<Scalar>::IsComplex;
    static constexpr berth_scalar scalar = sizeof(RealScalar) == sizeof(double)
                                               ? (isComplex ? BERTH_COMPLEX128 : BERTH_FLOAT64)
                                               : (isComplex ? BERTH_COMPLEX64 : BERTH_FLOAT32);
    static constexpr bool isWhole = UpLo == (Eigen::Lower | Eigen::Upper);

    /* Copies the entries that are read, and says whether their pattern is the last one. */
    template <typename Matrix> bool take(const Matrix &matrix) {
        Stored next = matrix;
        next.makeCompressed();
        if (!isWhole) {
            next.prune([](Eigen::Index row, Eigen::Index column, const Scalar &) {
                return UpLo == Eigen::Lower ? row >= column : row <= column;
            });
        }
        const bool isSame =
            next.rows() == rows() && next.cols() == cols() &&
            std::equal(next.outerIndexPtr(), next.outerIndexPtr() + next.outerSize() + 1,
                       m_matrix.outerIndexPtr()) &&
            std::equal(next.innerIndexPtr(), next.innerIndexPtr() + next.nonZeros(),
                       m_matrix.innerIndexPtr());
        m_matrix.swap(next);
        this->m_isInitialized = true;
        return isSame;
    }

    bool succeeds(berth_status status) const {
        m_error.status = status;
        return status == BERTH_OK;
    }

    bool analyse() {
        berth_matrix matrix{};
        matrix.rows = rows();
        matrix.cols = cols();
        matrix.layout = Stored::IsRowMajor ? BERTH_CSR : BERTH_CSC;
        matrix.kind = isWhole ? BERTH_GENERAL : isComplex ? BERTH_HERMITIAN : BERTH_SYMMETRIC;
        matrix.triangle = isWhole ? BERTH_BOTH : UpLo == Eigen::Lower ? BERTH_LOWER : BERTH_UPPER;
        matrix.index_bits = 8 * sizeof(StorageIndex);
        matrix.starts = m_matrix.outerIndexPtr();
        matrix.indices = m_matrix.innerIndexPtr();
        matrix.values = reinterpret_cast<const double *>(m_matrix.valuePtr());
        m_options.scalar = scalar;
        berth_solver *made = nullptr;
        const berth_status status = berth_analyse(&matrix, &m_options, &made, &m_error);
        m_solver.reset(made);
        return succeeds(status);
    }

    /* Least squares has a use for a matrix of any rank. */
    void reportSingular() const {
        const berth_statistics facts = statistics();
        if (facts.singular && facts.method != BERTH_METHOD_LEAST_SQUARES) {
            m_error = berth_error{BERTH_SINGULAR, "the matrix is singular to working precision"};
        }
    }

    void factor() {
        if (succeeds(berth_factor_as(handle(), scalar, m_matrix.valuePtr(), &m_error))) {
            reportSingular();
        }
    }

    /* What the library does not write stays NaN. */
    Dense solveDense(const Dense &b, bool transposes, bool conjugates) const {
        Dense x = Dense::Constant(transposes ? rows() : cols(), b.cols(),
                                  std::numeric_limits<RealScalar>::quiet_NaN());
        berth_solve_options how{};
        how.size = sizeof how;
        how.transpose = transposes;
        how.conjugate = conjugates;
        if (b.rows() != (transposes ? cols() : rows())) {
            m_error = berth_error{BERTH_WRONG_SIZE, "b has the wrong number of rows"};
        } else if (m_solver && succeeds(berth_solve_as(handle(), &how, scalar, b.data(), x.data(),
                                                       b.cols(), &m_error))) {
            reportSingular();
        }
        return x;
    }

    berth_determinant findDeterminant() const {
        const double unknown = std::numeric_limits<double>::quiet_NaN();
        berth_determinant result{{unknown, unknown}, unknown};
        succeeds(berth_log_determinant(handle(), &result, &m_error));
        return result;
    }

    Stored m_matrix;
    berth_options m_options{};
    std::unique_ptr<berth_solver, void (*)(berth_solver *)> m_solver{nullptr, berth_solver_free};
    mutable berth_error m_error{};
};

/* In place of Eigen's SimplicialLDLT and SimplicialLLT, and of its SparseLU and SparseQR. */
template <typename MatrixType, int UpLo = Eigen::Lower> using SparseLDLT = Solver<MatrixType, UpLo>;
template <typename MatrixType> using SparseLU = Solver<MatrixType>;

} // namespace berth

#endif
