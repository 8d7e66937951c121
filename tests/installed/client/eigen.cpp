/* <berth/eigen.hpp> against Eigen's dense solvers. It prints each check that fails. */
#include <berth/eigen.hpp>

#include <Eigen/LU>
#include <cstdio>

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;

static int failures;

#define CHECK(condition) (failures += !(condition) && std::printf("%d: %s\n", __LINE__, #condition))

static MatrixXd general(int n) {
    MatrixXd dense = MatrixXd::Random(n, n);
    return (dense.array().abs() > 0.7).select(dense, 0) - 4 * MatrixXd::Identity(n, n);
}

static void general_systems() {
    const MatrixXd dense = general(21), b = MatrixXd::Random(21, 3);
    const Sparse a = dense.sparseView();
    berth::SparseLU<Sparse> solver(a);
    CHECK(solver.info() == Eigen::Success && solver.statistics().method == BERTH_METHOD_LU);
    CHECK((dense * solver.solve(b)).isApprox(b));
    CHECK((dense.transpose() * solver.transpose().solve(b)).isApprox(b));
    CHECK(std::abs(solver.determinant() / dense.determinant() - 1) < 1e-12);

    VectorXd x = b.col(0);
    x = solver.solve(x);
    CHECK((dense * x).isApprox(b.col(0)));
    const Sparse identity = solver.solve(a);
    CHECK(MatrixXd(identity).isIdentity(1e-12));

    solver.factorize(2 * a);
    CHECK((2 * dense * solver.solve(b)).isApprox(b));
    Sparse uncompressed = a;
    uncompressed.coeffRef(0, 20) += 1;
    uncompressed.uncompress();
    solver.factorize(uncompressed);
    CHECK((uncompressed * solver.solve(b)).isApprox(b));

    const Sparse tall = a.leftCols(9);
    const MatrixXd residual = tall * solver.compute(tall).solve(b) - b;
    CHECK((tall.transpose() * residual).isZero(1e-12));
}

template <typename Matrix, int UpLo> static void one_triangle_of_a_whole_matrix() {
    const MatrixXd dense = general(12), b = MatrixXd::Random(12, 1);
    const Matrix a = dense.sparseView();
    berth::SparseLDLT<Matrix, UpLo> solver;
    solver.options().device = "cpu";
    solver.analyzePattern(a).factorize(a);
    CHECK((MatrixXd(dense.selfadjointView<UpLo>()) * solver.solve(b)).isApprox(b));
    int64_t inertia[3];
    CHECK(!berth_inertia(solver.handle(), 0, inertia, nullptr) && inertia[1] == 12);
}

static void complex_singles() {
    using Matrix = Eigen::SparseMatrix<std::complex<float>>;
    const Eigen::MatrixXcf dense = Eigen::MatrixXcf::Random(6, 6),
                           b = dense.leftCols(2).conjugate();
    const Matrix a = dense.sparseView();
    berth::SparseLU<Matrix> solver(a);
    CHECK((dense.adjoint() * solver.adjoint().solve(b)).isApprox(b));
    CHECK(std::abs(solver.determinant() / dense.determinant() - 1.0F) < 1e-4);
    const Eigen::MatrixXcf hermitian = dense + dense.adjoint();
    CHECK((hermitian * berth::SparseLDLT<Matrix>(hermitian.sparseView()).solve(b)).isApprox(b));
}

static void failures_are_reported() {
    const Sparse ones = MatrixXd::Ones(3, 3).sparseView();
    const MatrixXd b = MatrixXd::Ones(3, 1);
    berth::SparseLU<Sparse> solver(ones);
    CHECK(solver.info() == Eigen::NumericalIssue && solver.determinant() == 0);
    solver.options().device = "tpu";
    CHECK(MatrixXd(solver.compute(ones).solve(b)).hasNaN());
    CHECK(solver.info() == Eigen::InvalidInput);
    CHECK(solver.lastErrorMessage().find("'tpu'") != std::string::npos);
}

int main() {
    general_systems();
    one_triangle_of_a_whole_matrix<Sparse, Eigen::Lower>();
    one_triangle_of_a_whole_matrix<Eigen::SparseMatrix<double, Eigen::RowMajor, long>,
                                   Eigen::Upper>();
    complex_singles();
    failures_are_reported();
    return failures != 0;
}
